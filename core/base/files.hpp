// Files written so that a failure is noticed and destroys nothing.
#pragma once

#include <array>
#include <cstdio>
#include <filesystem>
#include <memory>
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

/// Removes what `AtomicFile`s of killed processes have left in a folder that is now ours alone.
void remove_partial_files(const std::filesystem::path& folder);

/// Keeps other processes out for as long as it lives. The system frees it if this one is killed.
class FileLock {
 public:
  explicit FileLock(const std::filesystem::path& path);
  /// False if another has it.
  bool is_held() const { return is_held_; }

 private:
  std::unique_ptr<std::FILE, CloseFile> file_;
  bool is_held_ = false;
};

/// For files of settings. Tables and histories have a limit of their own.
inline constexpr Index max_text_bytes = Index{16} << 20;
inline constexpr Index max_history_bytes = Index{16} << 30;

/// Throws `InputError` if the file cannot be read, or is too long.
std::string read_file(const std::filesystem::path& path, Index max_bytes = max_text_bytes);

/// Why a file cannot be opened or read, by `errno`, with the remedy.
std::string read_fault(const std::filesystem::path& path);

/// False too where that cannot be told.
bool is_there(const std::filesystem::path& path);

bool is_writable(const std::filesystem::path& path);

/// Its size, and the seconds and nanoseconds of its last write and its last change of any kind.
std::array<Index, 5> size_and_times(const std::filesystem::path& path);

/// The system's words for `errno`.
std::string system_reason();

}  // namespace mantissa
