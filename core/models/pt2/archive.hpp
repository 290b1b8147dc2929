// The zip file that `torch.export.save` writes. Only JSON and raw values are read from it: nothing
// in it is ever unpickled or executed.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <string>

#include "core/base/index.hpp"

struct zip;

namespace mantissa::pt2 {

/// What every message about a file of the wrong kind ends with.
inline constexpr std::string_view export_lines =
    "\n  program = torch.export.export(model.train(), (example,), dynamic_shapes=({0: "
    "torch.export.Dim.DYNAMIC},))"
    "\n  torch.export.save(program, \"model.pt2\")";

/// Every fault is an `InputError` that names the file.
class Archive {
 public:
  static constexpr Index max_entries = 50'000;
  static constexpr Index max_unpacked_bytes = Index{64} << 30;
  static constexpr Index max_json_bytes = 64 * mebibyte;

  /// Reads only the list of entries.
  explicit Archive(std::filesystem::path path);

  const std::filesystem::path& path() const { return path_; }
  /// It follows from the graph and the weights, and not from the file's name or date.
  const std::string& fingerprint() const { return fingerprint_; }

  /// Names are without the folder that all entries are in. The size is -1 if there is no such
  /// entry.
  Index size_of(const std::string& name) const;
  std::string read(const std::string& name) const;
  std::string read_json(const std::string& name) const;
  /// Holds every tensor against its checksum.
  void verify() const;

  [[noreturn]] void reject(std::string_view fault) const;

 private:
  struct Entry {
    Index number, bytes;
    std::uint32_t checksum;
  };

  void list_entries();
  void check_kind() const;
  void read_pieces(const std::string& name,
                   const std::function<void(std::string_view)>& take) const;

  std::filesystem::path path_;
  std::shared_ptr<zip> zip_;
  std::map<std::string, Entry> entries_;
  std::string fingerprint_;
};

/// Throws `InputError`, with the lines that make an archive, for a file that PyTorch users have in
/// its place: .pt, .pth, .onnx, .py and the like.
void refuse_other_model_files(const std::filesystem::path& path);

/// Whether its name is an archive's, or that of one of those files.
bool is_named_as_model(const std::filesystem::path& path);

/// Whether `--model` should take it as an archive: by its name, or because it is a zip file.
bool is_archive_file(const std::filesystem::path& path);

}  // namespace mantissa::pt2
