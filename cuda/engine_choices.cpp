#include "cuda/engine_choices.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <array>
#include <mutex>

#include "core/base/machine.hpp"
#include "core/base/text.hpp"

namespace mantissa::cuda {
namespace {

std::mutex mutex;

std::map<std::string, std::string>& known_for(const std::string& gpu_identity) {
  static std::map<std::string, std::map<std::string, std::string>> by_gpu;
  const std::scoped_lock lock(mutex);
  return by_gpu[cache_folder() / gpu_identity];
}

std::string file_name(std::string identity) {
  for (char& c : identity) {
    const bool plain = (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || c == '.';
    if (!plain) c = '-';
  }
  return identity + ".tsv";
}

/// Held only to append a line. Where there are no locks, the later of two choices stands.
class WriteLock {
 public:
  explicit WriteLock(int file) : file_(file) { (void)flock(file_, LOCK_EX); }
  ~WriteLock() { (void)flock(file_, LOCK_UN); }
  WriteLock(const WriteLock&) = delete;
  WriteLock& operator=(const WriteLock&) = delete;

 private:
  int file_;
};

}  // namespace

EngineChoices::EngineChoices(const std::string& gpu_identity) : known_(&known_for(gpu_identity)) {
  if (cache_folder().empty()) return;
  const std::filesystem::path folder = cache_folder() / "engines";
  std::error_code ignored;
  std::filesystem::create_directories(folder, ignored);
  const std::filesystem::path path = folder / file_name(lower_case(gpu_identity));
  file_ = open(path.c_str(), O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
  if (file_ < 0) file_ = open(path.c_str(), O_RDONLY | O_CLOEXEC);
}

EngineChoices::~EngineChoices() {
  if (file_ >= 0) close(file_);
}

std::string EngineChoices::find(const std::string& problem) {
  const std::scoped_lock lock(mutex);
  read_new_lines();
  return (*known_)[problem];
}

std::string EngineChoices::keep(const std::string& problem, const std::string& engine,
                                const std::string& replaced) {
  const std::scoped_lock lock(mutex);
  const WriteLock writing(file_);
  read_new_lines();
  std::string& choice = (*known_)[problem];
  if (choice != replaced) return choice;
  // A line break comes first too, so that a line which was cut short does not spoil this one.
  const std::string line = '\n' + problem + '\t' + engine + '\n';
  [[maybe_unused]] const auto written = write(file_, line.data(), line.size());
  return choice = engine;
}

// A damaged line names no engine that exists, so its problem is only timed again.
void EngineChoices::read_new_lines() {
  std::string text;
  std::array<char, 1 << 14> chunk{};
  for (ssize_t size = 0;
       (size = pread(file_, chunk.data(), chunk.size(), read_bytes_ + std::ssize(text))) > 0;) {
    text.append(chunk.data(), size);
  }
  text.resize(text.rfind('\n') + 1);  // Another process may be writing the rest.
  read_bytes_ += std::ssize(text);
  for (const std::string_view line : split(text, '\n')) {
    const std::vector<std::string_view> fields = split(line, '\t');
    if (fields.size() == 2) (*known_)[std::string(fields[0])] = fields[1];
  }
}

}  // namespace mantissa::cuda
