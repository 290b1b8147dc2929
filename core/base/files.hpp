// Files written so that a failure is noticed and destroys nothing.
#pragma once

#include <cstdio>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

namespace mantissa {

/// Throws on any failure, naming the file and the system's reason.
class OutputFile {
 public:
  explicit OutputFile(std::filesystem::path path);

  void write(std::string_view bytes);
  void flush();

 private:
  struct Close {
    void operator()(std::FILE* file) const { (void)std::fclose(file); }
  };

  [[noreturn]] void fail() const;

  std::filesystem::path path_;
  std::unique_ptr<std::FILE, Close> file_;
};

/// Written beside its final name, which it takes only on `commit`.
class AtomicFile {
 public:
  explicit AtomicFile(const std::filesystem::path& path);
  ~AtomicFile();
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;

  void write(std::string_view bytes) { file_.write(bytes); }
  void commit();

 private:
  std::filesystem::path path_, partial_;
  OutputFile file_;
};

void write_file(const std::filesystem::path& path, std::string_view bytes);

/// Throws `InputError` if the file cannot be read.
std::string read_file(const std::filesystem::path& path);

/// The system's words for `errno`.
std::string system_reason();

}  // namespace mantissa
