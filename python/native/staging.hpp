// Lets a GPU run on the host's memory, through copies.
#pragma once

#include <frit/frit.hpp>

#include <cstddef>
#include <span>
#include <vector>

namespace frit::python {

/// The copies for one run. They overlap wherever the buffers do, so the run's checks still hold.
class Staging {
 public:
  Staging(const engine& device, const stream& queue) : device_(device), queue_(queue) {}

  /// `buffer` is in the host's memory, and must last until `upload`.
  void add_input(frit_buffer_t& buffer) { add(buffer, /*is_output=*/false); }
  void add_output(frit_buffer_t& buffer) { add(buffer, /*is_output=*/true); }

  /// Copies the inputs to the device, and points every buffer at its place there.
  void upload();
  /// Waits for the run, and copies the outputs' elements back.
  void download() const;

 private:
  struct Entry {
    frit_buffer_t* buffer;
    bool is_output;
    std::span<std::byte> on_host;
    std::byte* on_device = nullptr;
  };

  void add(frit_buffer_t& buffer, bool is_output);
  /// Gives the entries of `group` their places in one new block, which ends at the copy of `end`.
  void place(std::span<Entry> group, const std::byte* end);
  [[nodiscard]] static tensor host_bytes(const Entry& entry);
  [[nodiscard]] tensor device_bytes(const Entry& entry) const;

  const engine& device_;
  const stream& queue_;
  std::vector<Entry> entries_;
  std::vector<tensor> blocks_;
};

}  // namespace frit::python
