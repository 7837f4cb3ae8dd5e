#include "input_files.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <stdexcept>

#include "files.hpp"
#include "npy.hpp"
#include "npz.hpp"

namespace frit::cli {
namespace {

using Found = std::vector<std::pair<std::string, InputFile>>;

template <class Read>
auto naming_file(const std::string& path, const Read& read) {
  try {
    return read();
  } catch (const std::runtime_error& failure) {
    throw std::runtime_error(fmt::format("{}: {}", path, failure.what()));
  }
}

/// ONNX's test data counts the inputs in the names of its files.
std::string name_of_pb(std::string own_name, const std::string& stem,
                       std::span<const std::string> names) {
  if (std::ranges::count(names, own_name) > 0) return own_name;
  for (size_t position = 0; position < names.size(); ++position) {
    if (stem == fmt::format("input_{}", position)) return names[position];
  }
  return own_name.empty() ? stem : own_name;
}

/// The tensors of a file, each under the name that the file gives it.
Found tensors_in(const std::string& path, std::span<const std::string> names) {
  std::string contents = read_file(path);
  const std::filesystem::path file(path);
  if (contents.starts_with("PK")) {
    Found arrays;
    for (auto& [name, npy] : read_npz(path)) arrays.push_back({name, {path, std::move(npy)}});
    return arrays;
  }
  if (is_npy(contents) || file.extension() != ".pb")
    return {{file.stem(), {path, std::move(contents)}}};
  const auto [name, parsed] = naming_file(path, [&] { return parse_onnx_tensor(contents); });
  return {{name_of_pb(name, file.stem(), names), {path, "", parsed}}};
}

/// The only tensor of `found`, or else the one that is called `name` already.
InputFile choose_tensor(Found found, const std::string& name, const std::string& path) {
  std::vector<std::string> names;
  for (auto& [own_name, file] : found) {
    if (found.size() == 1 || own_name == name) return std::move(file);
    names.push_back(own_name);
  }
  throw std::runtime_error(
      fmt::format("{}: it has no tensor '{}', but [{}]", path, name, fmt::join(names, ", ")));
}

}  // namespace

tensor InputFile::to_tensor(dtype wanted) const {
  if (parsed) return parsed;
  return naming_file(path, [&] { return parse_npy(npy, engine(engine::kind::cpu, 0), wanted); });
}

std::vector<std::string> paths_of(const InputArgument& argument) {
  std::error_code ignored;
  if (argument.name || !std::filesystem::is_directory(argument.path, ignored))
    return {argument.path};
  std::vector<std::string> paths;
  for (const auto& entry : std::filesystem::directory_iterator(argument.path)) {
    const std::string name = entry.path().filename();
    const bool is_input = name.ends_with(".npy") || name.ends_with(".npz") ||
                          (name.ends_with(".pb") && !name.starts_with("output_"));
    if (is_input && !name.starts_with('.')) paths.push_back(entry.path());
  }
  if (paths.empty())
    throw std::runtime_error(argument.path + ": the folder has no .npy, .npz or .pb input");
  std::ranges::sort(paths);
  return paths;
}

InputFiles read_input_files(std::span<const InputArgument> arguments,
                            std::span<const std::string> names) {
  InputFiles files;
  const auto add = [&](const std::string& name, InputFile file) {
    if (files.contains(name)) {
      throw std::runtime_error(
          fmt::format("input '{}' is given twice, by {} and by {}; the inputs are [{}]", name,
                      files[name].path, file.path, fmt::join(names, ", ")));
    }
    files[name] = std::move(file);
  };
  for (const InputArgument& argument : arguments) {
    for (const std::string& path : paths_of(argument)) {
      Found found = tensors_in(path, names);
      if (argument.name) {
        add(*argument.name, choose_tensor(std::move(found), *argument.name, path));
      } else {
        for (auto& [name, file] : found) add(name, std::move(file));
      }
    }
  }
  return files;
}

std::string describe_missing(const InputFiles& files, std::span<const std::string> names) {
  std::vector<std::string> missing(names.begin(), names.end());
  std::erase_if(missing, [&](const std::string& name) { return files.contains(name); });
  return missing.empty()
             ? ""
             : fmt::format("no file is given for the inputs [{}]", fmt::join(missing, ", "));
}

}  // namespace frit::cli
