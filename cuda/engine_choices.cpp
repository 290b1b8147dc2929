#include "cuda/engine_choices.hpp"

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

/// Empty if there is no cache folder.
std::filesystem::path file_for(const std::string& gpu_identity) {
  if (cache_folder().empty()) return {};
  const std::filesystem::path folder = cache_folder() / "engines";
  std::error_code ignored;
  std::filesystem::create_directories(folder, ignored);
  return folder / file_name(lower_case(gpu_identity));
}

}  // namespace

EngineChoices::EngineChoices(const std::string& gpu_identity)
    : known_(&known_for(gpu_identity)), file_(file_for(gpu_identity), SharedFile::Access::Log) {}

std::string EngineChoices::find(const std::string& problem) {
  const std::scoped_lock lock(mutex);
  read_new_lines();
  return (*known_)[problem];
}

std::string EngineChoices::keep(const std::string& problem, const std::string& engine,
                                const std::string& replaced) {
  const std::scoped_lock lock(mutex);
  const std::scoped_lock writing(file_);  // Where there are no locks, the later choice stands.
  read_new_lines();
  std::string& choice = (*known_)[problem];
  if (choice != replaced) return choice;
  // A line break comes first too, so that a line which was cut short does not spoil this one.
  const std::string line = '\n' + problem + '\t' + engine + '\n';
  file_.append(line);
  return choice = engine;
}

// A damaged line names no engine that exists, so its problem is only timed again.
void EngineChoices::read_new_lines() {
  std::string text;
  std::array<char, 1 << 14> chunk{};
  for (Index size = 0; (size = file_.read(read_bytes_ + std::ssize(text),
                                          std::as_writable_bytes(std::span(chunk)))) > 0;) {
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
