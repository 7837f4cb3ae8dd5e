// The two functions by which onnxruntime loads a provider's library, and the factory that they
// make.
#include "provider.hpp"

namespace frit::provider {
namespace {

constexpr const char* kVendor = "Frit";

/// Frit works on the CPU, in onnxruntime's own memory.
OrtStatus* find_devices(OrtEpFactory* self, const OrtHardwareDevice* const* devices, size_t count,
                        OrtEpDevice** found, size_t capacity, size_t* found_count) noexcept {
  *found_count = 0;
  for (const OrtHardwareDevice* device : std::span(devices, count)) {
    if (capacity == 0 || Ort::GetApi().HardwareDevice_Type(device) != OrtHardwareDeviceType_CPU)
      continue;
    OrtStatus* status = Ort::GetEpApi().CreateEpDevice(self, device, nullptr, nullptr, found);
    *found_count = status == nullptr ? 1 : 0;
    return status;
  }
  return nullptr;
}

OrtEpFactory* new_factory() {
  auto* factory = new OrtEpFactory{ORT_API_VERSION};
  factory->GetName = [](const OrtEpFactory*) noexcept { return kProviderName; };
  factory->GetVendor = [](const OrtEpFactory*) noexcept { return kVendor; };
  factory->GetVendorId = [](const OrtEpFactory*) noexcept { return uint32_t{0}; };
  factory->GetVersion = [](const OrtEpFactory*) noexcept { return frit_version(); };
  factory->GetSupportedDevices = find_devices;
  factory->CreateEp = [](OrtEpFactory*, const OrtHardwareDevice* const*,
                         const OrtKeyValuePairs* const*, size_t, const OrtSessionOptions* options,
                         const OrtLogger* logger, OrtEp** provider) noexcept {
    return guard([&] { *provider = new Provider(options, logger); });
  };
  factory->ReleaseEp = [](OrtEpFactory*, OrtEp* provider) noexcept {
    delete static_cast<Provider*>(provider);
  };
  factory->CreateDataTransfer = [](OrtEpFactory*,
                                   OrtDataTransferImpl** transfer) noexcept -> OrtStatus* {
    *transfer = nullptr;
    return nullptr;
  };
  factory->IsStreamAware = [](const OrtEpFactory*) noexcept { return false; };
  return factory;
}

}  // namespace
}  // namespace frit::provider

// NOLINTBEGIN(readability-identifier-naming): onnxruntime names them.

extern "C" FRIT_API OrtStatus* CreateEpFactories(const char* /*registered_name*/,
                                                 const OrtApiBase* base,
                                                 const OrtLogger* /*logger*/,
                                                 OrtEpFactory** factories, size_t capacity,
                                                 size_t* count) {
  const OrtApi* api = base->GetApi(ORT_API_VERSION);
  if (api == nullptr) {
    return base->GetApi(1)->CreateStatus(ORT_NOT_IMPLEMENTED,
                                         "FritExecutionProvider was built for a newer onnxruntime");
  }
  Ort::InitApi(api);
  return frit::provider::guard([&] {
    if (capacity == 0) throw Ort::Exception("there is no room for a factory", ORT_INVALID_ARGUMENT);
    static OrtEpFactory* const kFactory = frit::provider::new_factory();
    *factories = kFactory;
    *count = 1;
  });
}

/// The factory stays, as the library does, for any session that outlives its registration.
extern "C" FRIT_API OrtStatus* ReleaseEpFactory(OrtEpFactory* /*factory*/) {
  return nullptr;
}

// NOLINTEND(readability-identifier-naming)
