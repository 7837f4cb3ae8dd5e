#include "support/file_kinds.hpp"

#include <array>

#include "support/os/open_file.hpp"

namespace frit::impl {
namespace {

using namespace std::string_view_literals;

struct FileKind {
  size_t offset = 0;
  std::string_view magic;
  std::string_view member;  ///< In a zip archive: a part of the name of a file in it.
  std::string_view advice;
};

constexpr std::string_view kZipMagic = "PK\3\4";
constexpr std::string_view kCheckpointAdvice =
    "a PyTorch checkpoint or TorchScript module; load it in PyTorch, and pass "
    "torch.export.export(model, inputs) to frit.save, or export it to ONNX";
constexpr std::string_view kExportedAdvice =
    "a program from torch.export (.pt2), which only Python can read; convert it with "
    "frit.save(\"model.pt2\", \"model.fritx\"), and use that file";
constexpr std::string_view kKerasAdvice =
    "a Keras or HDF5 file; export the model with model.export(path, format=\"onnx\")";

/// The first that fits counts.
constexpr std::array<FileKind, 18> kFileKinds{{
    {0, kZipMagic, "/archive_format", kExportedAdvice},
    {0, kZipMagic, "serialized_exported_program", kExportedAdvice},
    {0, kZipMagic, "data.pkl", kCheckpointAdvice},
    {0, kZipMagic, "model.weights.h5", kKerasAdvice},
    {0, kZipMagic, ".npy",
     "a NumPy archive, which holds only tensors; `frit run` takes it with --input"},
    {0, kZipMagic, "", "a zip archive; unpack it"},
    {0, "\x1f\x8b", "", "compressed with gzip; unpack it"},
    {0, "\x80\x02\x8a\x0a", "", kCheckpointAdvice},
    {0, "\x93NUMPY", "", "a NumPy array, not a graph; `frit run` takes it with --input"},
    {0, "\x89HDF", "", kKerasAdvice},
    {0, "\211FRIT", "", "a saved executable, which frit_executable_load and frit.load read"},
    {0, "GGUF", "",
     "a GGUF file, which holds weights but no graph; use an ONNX export of the model"},
    {0, "<?xml", "", "XML, such as OpenVINO's IR; use the model that it was converted from"},
    {0, "<!DOCTYPE html", "", "a web page; download the file itself"},
    {0, "<!doctype html", "", "a web page; download the file itself"},
    {4, "TFL3", "", "a TensorFlow Lite model; convert it to ONNX, as tf2onnx does"},
    {4, "ORTM", "", "in onnxruntime's own format (.ort); use the .onnx file that it was made from"},
    {4, "\0\0\0\0{"sv, "",
     "a safetensors file, which holds weights but no graph; load it in PyTorch, and pass "
     "torch.export.export(model, inputs) to frit.save"},
}};

}  // namespace

std::optional<std::string_view> describe_other_file(std::string_view contents) {
  if (is_lfs_pointer(contents))
    return "a Git LFS pointer; fetch the file itself with `git lfs pull`";
  constexpr size_t kDirectoryBytes = 1 << 20;  // A zip archive ends with the names of its files.
  const std::string_view end =
      contents.substr(contents.size() - std::min(contents.size(), kDirectoryBytes));
  for (const auto& [offset, magic, member, advice] : kFileKinds) {
    if (contents.size() >= offset && contents.substr(offset).starts_with(magic) &&
        end.find(member) != std::string_view::npos) {
      return advice;
    }
  }
  return std::nullopt;
}

}  // namespace frit::impl
