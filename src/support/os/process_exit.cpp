// Threads may be inside Frit when the process exits: a host's detached or daemon threads, and the
// library's own. They would crash on a static object that had been destroyed under them, whether it
// is Frit's or LLVM's. None of those objects has anything to finish, so none is ever destroyed: the
// libraries are linked so that registering a destructor comes here, and does nothing.

// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming): the linker's name.
extern "C" int __wrap___cxa_atexit(void (* /*destructor*/)(void*), void* /*object*/,
                                   void* /*library*/) {
  return 0;
}
