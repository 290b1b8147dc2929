#include "core/base/files.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <random>

#include "core/base/error.hpp"
#include "core/base/text.hpp"

namespace mantissa {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view partial_suffix = ".partial";

Index written_ns_in(const struct stat& facts) {
  return facts.st_mtim.tv_sec * 1'000'000'000 + facts.st_mtim.tv_nsec;
}

struct stat facts_of(std::FILE* file) {
  struct stat facts {};
  (void)fstat(fileno(file), &facts);
  return facts;
}

[[noreturn]] void fail_to_write(const fs::path& path, std::error_code error) {
  using enum std::errc;
  const std::string fault = write_fault(path, error.message());
  for (const std::errc wrong_path : {no_such_file_or_directory, not_a_directory, is_a_directory,
                                     permission_denied, read_only_file_system, filename_too_long}) {
    if (error == wrong_path) throw InputError(fault);
  }
  throw std::runtime_error(fault);
}

/// The file that a link leads to, if it is one.
fs::path link_target(const fs::path& path) {
  std::error_code error;
  if (!fs::is_symlink(path, error) || !fs::is_regular_file(path, error)) return path;
  const fs::path target = fs::canonical(path, error);
  return error ? path : target;
}

/// Two processes may write one file at once, even from two machines. What is there and cannot be
/// replaced, such as a device or a protected file, keeps its name: opening it then decides.
fs::path partial_name(const fs::path& path) {
  std::error_code ignored;
  if (is_there(path) && !(fs::is_regular_file(path, ignored) && is_writable(path))) return path;
  return fmt::format("{}.{:08x}{}", path.string(), std::random_device()(), partial_suffix);
}

}  // namespace

OutputFile::OutputFile(fs::path path, Earlier earlier)
    : path_(std::move(path)),
      file_(std::fopen(path_.c_str(), earlier == Earlier::Keep ? "abe" : "wbe")) {
  if (!file_) fail();
}

void OutputFile::write(std::string_view bytes) {
  if (std::fwrite(bytes.data(), 1, bytes.size(), file_.get()) != bytes.size()) fail();
}

void OutputFile::flush() {
  if (std::fflush(file_.get()) != 0) fail();
}

void OutputFile::sync() {
  flush();
  if (fsync(fileno(file_.get())) != 0 && errno != EINVAL) fail();
}

void OutputFile::close() {
  if (std::fclose(file_.release()) != 0) fail();
}

void OutputFile::fail() const {
  const std::error_code error(errno, std::generic_category());
  const bool is_partial = path_.extension() == partial_suffix;
  fail_to_write(is_partial ? path_.parent_path() / path_.stem().stem() : path_, error);
}

AtomicFile::AtomicFile(const fs::path& path)
    : path_(link_target(path)), partial_(partial_name(path_)), file_(partial_) {}

AtomicFile::~AtomicFile() {
  std::error_code ignored;
  if (partial_ != path_) fs::remove(partial_, ignored);
}

void AtomicFile::commit() {
  file_.close();
  if (partial_ == path_) return;
  std::error_code error;
  if (const fs::file_status earlier = fs::status(path_, error); !error)
    fs::permissions(partial_, earlier.permissions(), error);  // Some file systems have none.
  rename_file(partial_, path_);
}

void write_file(const fs::path& path, std::string_view bytes) {
  AtomicFile file(path);
  file.write(bytes);
  file.commit();
}

void create_folders(const fs::path& path) {
  std::error_code error;
  fs::create_directories(path, error);
  if (error) fail_to_write(path, error);
}

void rename_file(const fs::path& from, const fs::path& to) {
  std::error_code error;
  fs::rename(from, to, error);
  if (error) fail_to_write(to, error);
}

void link_or_copy(const fs::path& source, const fs::path& target) {
  const fs::path partial = partial_name(target);
  std::error_code error;
  fs::create_hard_link(source, partial, error);
  if (error) fs::copy_file(source, partial, error);
  if (!error) fs::rename(partial, target, error);
  std::error_code ignored;
  if (partial != target) fs::remove(partial, ignored);
  if (error) fail_to_write(target, error);
}

fs::path partial_of(const fs::path& path) {
  return path.string().append(partial_suffix);
}

void remove_partial_files(const fs::path& folder) {
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
    if (entry.path().extension() == partial_suffix) fs::remove(entry.path(), ignored);
  }
}

InputFile::InputFile(fs::path path)
    : path_(std::move(path)), file_(std::fopen(path_.c_str(), "rbe")) {
  if (!file_) throw InputError(read_fault(path_));
}

Index InputFile::size() const {
  return facts_of(file_.get()).st_size;
}

Index InputFile::written_ns() const {
  return written_ns_in(facts_of(file_.get()));
}

std::string InputFile::read(Index offset, Index max_bytes) const {
  std::string bytes(std::clamp<Index>(size() - offset, 0, max_bytes), '\0');
  const Index count = pread(fileno(file_.get()), bytes.data(), bytes.size(), offset);
  if (count < 0) throw InputError(read_fault(path_));
  bytes.resize(count);
  return bytes;
}

std::optional<FileVersion> version_of(const fs::path& path) {
  struct stat facts {};
  if (stat(path.c_str(), &facts) != 0 || !S_ISREG(facts.st_mode)) return std::nullopt;
  return FileVersion{facts.st_size, written_ns_in(facts)};
}

void set_written_ns(const fs::path& path, Index written_ns) {
  const timespec time{written_ns / 1'000'000'000, written_ns % 1'000'000'000};
  const std::array times{time, time};
  (void)utimensat(AT_FDCWD, path.c_str(), times.data(), 0);
}

void write_at(const fs::path& path, Index offset, std::string_view bytes) {
  const int descriptor = open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666);
  int error = descriptor < 0 ? errno : 0;
  while (error == 0 && !bytes.empty()) {
    const Index count = pwrite(descriptor, bytes.data(), bytes.size(), offset);
    if (count < 0) error = errno;
    bytes.remove_prefix(std::max<Index>(0, count));
    offset += count;
  }
  if (descriptor >= 0 && close(descriptor) != 0 && error == 0) error = errno;
  if (error != 0) fail_to_write(path, {error, std::generic_category()});
}

std::string read_file(const fs::path& path, Index max_bytes) {
  const std::unique_ptr<std::FILE, CloseFile> file(std::fopen(path.c_str(), "rbe"));
  if (!file) throw InputError(read_fault(path));
  std::error_code has_no_size;
  auto bytes = static_cast<Index>(fs::file_size(path, has_no_size));
  std::string content;
  if (!has_no_size && bytes <= max_bytes) content.reserve(bytes);
  for (std::array<char, 1 << 16> piece{}; bytes <= max_bytes;) {
    const std::size_t count = std::fread(piece.data(), 1, piece.size(), file.get());
    if (std::ferror(file.get()) != 0) throw InputError(read_fault(path));
    content.append(piece.data(), count);
    if (std::feof(file.get()) != 0) return content;
    bytes = std::ssize(content);
  }
  throw InputError(
      fmt::format("{} is over the limit of {} for such a file. Check that it is the right one.",
                  path.string(), bytes_text(max_bytes)));
}

std::string read_fault(const fs::path& path) {
  const std::string reason = system_reason();
  return fmt::format("Cannot read {}: {}. Check its name and permissions.", path.string(), reason);
}

std::string write_fault(const fs::path& path, const std::string& reason) {
  return fmt::format("Cannot write {}: {}. {}", path.string(), reason, write_remedy);
}

bool is_there(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

bool is_writable(const fs::path& path) {
  return access(path.c_str(), W_OK) == 0;
}

std::array<Index, 5> size_and_times(const fs::path& path) {
  struct stat facts {};
  (void)stat(path.c_str(), &facts);
  return {facts.st_size, facts.st_mtim.tv_sec, facts.st_mtim.tv_nsec, facts.st_ctim.tv_sec,
          facts.st_ctim.tv_nsec};
}

std::string system_reason() {
  return std::generic_category().message(errno);
}

}  // namespace mantissa
