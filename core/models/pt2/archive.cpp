#include "core/models/pt2/archive.hpp"

#include <fmt/core.h>
#include <zip.h>

#include "core/base/checksum.hpp"
#include "core/base/error.hpp"
#include "core/base/text.hpp"

namespace mantissa::pt2 {
namespace {

constexpr std::string_view pickle_remedy =
    "is a pickle, which holds no graph and can run code, so Mantissa does not open it. Load it in "
    "PyTorch, and export the model:";

std::shared_ptr<zip> open_zip(const std::filesystem::path& path, int& code) {
  zip* opened = zip_open(path.c_str(), ZIP_RDONLY, &code);
  return opened == nullptr ? nullptr : std::shared_ptr<zip>(opened, zip_discard);
}

bool holds_tensors(std::string_view name) {
  return name.starts_with("data/weights/") || name.starts_with("data/constants/");
}

[[noreturn]] void ask_for_export(const std::filesystem::path& path, std::string_view fault) {
  throw InputError(fmt::format("{} {}{}", path.string(), fault, export_lines));
}

/// Empty for a file whose name says nothing against it.
std::string_view fault_of_kind(const std::filesystem::path& path) {
  const std::string extension = lower_case(path.extension().string());
  const auto is = [&](std::initializer_list<std::string_view> names) {
    return std::count(names.begin(), names.end(), extension) > 0;
  };
  if (is({".pt", ".pth", ".ckpt", ".pkl", ".bin"})) return pickle_remedy;
  if (is({".onnx"}))
    return "is an ONNX file, which is made for inference and has lost batch norm, dropout "
           "and module names. Export the PyTorch model itself:";
  if (is({".py", ".ipynb"}))
    return "is Python code, and Mantissa runs no Python. Add these lines after the model "
           "is made, and use model.pt2:";
  return {};
}

}  // namespace

Archive::Archive(std::filesystem::path path) : path_(std::move(path)) {
  int code = 0;
  zip_ = open_zip(path_, code);
  if (code == ZIP_ER_NOENT || code == ZIP_ER_OPEN || code == ZIP_ER_READ)
    throw InputError(fmt::format(
        "Cannot read the model {}. Check that the file is there, and that you may read it.",
        path_.string()));
  if (!zip_) reject("it is not a whole zip archive");
  list_entries();
  check_kind();
}

void Archive::list_entries() {
  const Index count = zip_get_num_entries(zip_.get(), 0);
  if (count > max_entries)
    throw InputError(fmt::format("{} has {} entries, and the limit is {}. Export a smaller model.",
                                 path_.string(), count, max_entries));
  double unpacked = 0;
  for (Index number = 0; number < count; ++number) {
    zip_stat_t status;
    if (zip_stat_index(zip_.get(), number, ZIP_FL_ENC_RAW, &status) != 0)
      reject("its list of entries cannot be read");
    unpacked += static_cast<double>(status.size);
    if (unpacked > max_unpacked_bytes)
      throw InputError(
          fmt::format("{} unpacks to over {}, which is the limit. Export a smaller model.",
                      path_.string(), bytes_text(max_unpacked_bytes)));
    const std::string name = status.name;
    entries_[name.substr(name.find('/') + 1)] = {number, static_cast<Index>(status.size),
                                                 status.crc};
  }
  // Two sums, over the entries in either order, since one of 32 bits would be too easy to repeat.
  std::vector<std::string> lines;
  for (const auto& [name, entry] : entries_) {
    if (name.starts_with("models/") || holds_tensors(name))
      lines.push_back(fmt::format("{} {} {}", name, entry.bytes, entry.checksum));
  }
  for (int pass = 0; pass < 2; ++pass, std::reverse(lines.begin(), lines.end())) {
    const std::string listing = join(lines, "\n");
    fingerprint_ += fmt::format("{:08x}", checksum_of(std::as_bytes(std::span(listing))));
  }
}

void Archive::check_kind() const {
  if (size_of("data.pkl") >= 0)
    ask_for_export(
        path_, fmt::format("was written by torch.save or torch.jit.save. It {}", pickle_remedy));
  if (size_of("serialized_exported_program.json") >= 0 || size_of("data/weights/model.pt") >= 0)
    ask_for_export(path_,
                   "is an older archive, whose weights are pickled. Export the model again with "
                   "PyTorch 2.9 or later:");
  if (size_of("models/model.json") < 0)
    ask_for_export(path_, "holds no exported program. Export the model like this:");
  if (size_of("byteorder") >= 0 && read_json("byteorder") != "little")
    ask_for_export(
        path_, "was written on a big-endian machine. Export the model again on an x86 or Arm one:");
}

Index Archive::size_of(const std::string& name) const {
  const auto found = entries_.find(name);
  return found == entries_.end() ? -1 : found->second.bytes;
}

void Archive::read_pieces(const std::string& name,
                          const std::function<void(std::string_view)>& take) const {
  if (size_of(name) < 0) reject(fmt::format("it lacks {}", name));
  const Entry& entry = entries_.at(name);
  const std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> file(
      zip_fopen_index(zip_.get(), entry.number, 0), zip_fclose);
  std::vector<char> piece(std::min(entry.bytes + 1, mebibyte));
  Index total = 0;
  Index count = file ? 1 : -1;
  for (; count > 0 && total <= entry.bytes; total += count) {
    count = zip_fread(file.get(), piece.data(), piece.size());
    if (count > 0) take({piece.data(), static_cast<std::size_t>(count)});
  }
  if (count != 0 || total != entry.bytes)
    reject(fmt::format("{} does not match its checksum, or cannot be unpacked", name));
}

// It grows as it reads, so a false size in the list of entries takes no memory.
std::string Archive::read(const std::string& name) const {
  std::string bytes;
  read_pieces(name, [&](std::string_view piece) { bytes += piece; });
  return bytes;
}

void Archive::verify() const {
  for (const auto& [name, entry] : entries_) {
    if (holds_tensors(name)) read_pieces(name, [](std::string_view /*piece*/) {});
  }
}

std::string Archive::read_json(const std::string& name) const {
  if (size_of(name) <= max_json_bytes) return read(name);
  throw InputError(fmt::format("In {}, {} is over {}, which is the limit. Export a smaller model.",
                               path_.string(), name, bytes_text(max_json_bytes)));
}

void Archive::reject(std::string_view fault) const {
  ask_for_export(path_, fmt::format("is damaged: {}. Copy it again, or export it again:", fault));
}

bool is_named_as_model(const std::filesystem::path& path) {
  return lower_case(path.extension().string()) == ".pt2" || !fault_of_kind(path).empty();
}

void refuse_other_model_files(const std::filesystem::path& path) {
  if (const std::string_view fault = fault_of_kind(path); !fault.empty())
    ask_for_export(path, fault);
  if (lower_case(path.extension().string()) == ".safetensors")
    ask_for_export(path,
                   "holds tensors, but no graph. Weights go in --weights, and data in --data. "
                   "Export the model like this:");
}

bool is_archive_file(const std::filesystem::path& path) {
  int code = 0;
  return lower_case(path.extension().string()) == ".pt2" || open_zip(path, code) != nullptr;
}

}  // namespace mantissa::pt2
