// Files written so that a failure is noticed and destroys nothing.
#pragma once

#include <array>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "core/base/index.hpp"

namespace mantissa {

struct CloseFile {
  void operator()(std::FILE* file) const { (void)std::fclose(file); }
};

/// Throws on any failure, naming the file and the system's reason. A path that is wrong or
/// forbidden is an `InputError`, and a full or faulty disk is not.
class OutputFile {
 public:
  enum class Earlier : std::uint8_t { Replace, Keep };

  explicit OutputFile(std::filesystem::path path, Earlier earlier = Earlier::Replace);

  void write(std::string_view bytes);
  void flush();
  /// Waits until it would survive a power cut.
  void sync();
  /// A network file system may report a full disk only now. Nothing can be written afterwards.
  void close();

 private:
  [[noreturn]] void fail() const;

  std::filesystem::path path_;
  std::unique_ptr<std::FILE, CloseFile> file_;
};

/// Written beside its final name, which it takes only on `commit`. A link is followed, and the
/// earlier file's permissions are kept. A device or a pipe is written directly.
class AtomicFile {
 public:
  explicit AtomicFile(const std::filesystem::path& path);
  ~AtomicFile();
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;

  void write(std::string_view bytes) { file_.write(bytes); }
  void sync() { file_.sync(); }
  void commit();

 private:
  std::filesystem::path path_, partial_;
  OutputFile file_;
};

void write_file(const std::filesystem::path& path, std::string_view bytes);

/// These three throw as `OutputFile` does.
void create_folders(const std::filesystem::path& path);
void rename_file(const std::filesystem::path& from, const std::filesystem::path& to);
/// It replaces `target`, and shares the disk space of `source` where the file system can.
void link_or_copy(const std::filesystem::path& source, const std::filesystem::path& target);

/// The name of a file that is still being written.
std::filesystem::path partial_of(const std::filesystem::path& path);

/// Removes what `AtomicFile`s of killed processes have left in a folder that is now ours alone.
void remove_partial_files(const std::filesystem::path& folder);

/// It stays the same file if another takes its name. Throws `InputError` on any failure.
class InputFile {
 public:
  explicit InputFile(std::filesystem::path path);

  Index size() const;
  /// Of its last write, in nanoseconds since 1970.
  Index written_ns() const;
  /// Fewer bytes, or none, at its end.
  std::string read(Index offset, Index max_bytes) const;

 private:
  std::filesystem::path path_;
  std::unique_ptr<std::FILE, CloseFile> file_;
};

/// A file's size and the time of its last write, which together tell its versions apart.
struct FileVersion {
  Index bytes = 0;
  Index written_ns = 0;

  bool operator==(const FileVersion&) const = default;
};

/// Empty unless it is a regular file.
std::optional<FileVersion> version_of(const std::filesystem::path& path);
void set_written_ns(const std::filesystem::path& path, Index written_ns);

/// Makes the file if it is not there, and keeps the rest of it. Throws as `OutputFile` does.
void write_at(const std::filesystem::path& path, Index offset, std::string_view bytes);

/// For files of settings. Tables and histories have a limit of their own.
inline constexpr Index max_text_bytes = Index{16} << 20;
inline constexpr Index max_history_bytes = Index{16} << 30;

/// Throws `InputError` if the file cannot be read, or is too long.
std::string read_file(const std::filesystem::path& path, Index max_bytes = max_text_bytes);

/// Why a file cannot be opened or read, by `errno`, with the remedy.
std::string read_fault(const std::filesystem::path& path);
inline constexpr const char* write_remedy =
    "Choose a folder that you may write to and that has room.";
std::string write_fault(const std::filesystem::path& path, const std::string& reason);

/// False too where that cannot be told.
bool is_there(const std::filesystem::path& path);

bool is_writable(const std::filesystem::path& path);

/// Its size, and the seconds and nanoseconds of its last write and its last change of any kind.
std::array<Index, 5> size_and_times(const std::filesystem::path& path);

/// The system's words for `errno`.
std::string system_reason();

}  // namespace mantissa
