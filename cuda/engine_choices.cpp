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

std::mutex turn;

std::map<std::string, std::string>& known_for(const std::string& card_identity) {
  static std::map<std::string, std::map<std::string, std::string>> by_card;
  return by_card[cache_folder() / card_identity];
}

std::string file_name(std::string identity) {
  for (char& c : identity) {
    const bool plain = (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || c == '.';
    if (!plain) c = '-';
  }
  return identity + ".tsv";
}

}  // namespace

EngineChoices::EngineChoices(const std::string& card_identity)
    : turn_(turn), known_(known_for(card_identity)) {
  if (cache_folder().empty()) return;
  const std::filesystem::path folder = cache_folder() / "engines";
  std::error_code ignored;
  std::filesystem::create_directories(folder, ignored);
  const std::filesystem::path path = folder / file_name(lower_case(card_identity));
  file_.number = open(path.c_str(), O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
  if (file_.number < 0) file_.number = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file_.number < 0) return;
  (void)flock(file_.number, LOCK_EX);  // Where there are no locks, the later of two choices stands.
  read_file();
}

EngineChoices::Descriptor::~Descriptor() {
  if (number >= 0) close(number);
}

std::string EngineChoices::find(const std::string& problem) const {
  const auto entry = known_.find(problem);
  return entry == known_.end() ? "" : entry->second;
}

void EngineChoices::keep(const std::string& problem, const std::string& engine) {
  known_[problem] = engine;
  // The line break comes first, so that a line which was cut short does not spoil this one.
  const std::string line = '\n' + problem + '\t' + engine;
  [[maybe_unused]] const auto written = write(file_.number, line.data(), line.size());
}

// A damaged line names no engine that exists, so its problem is only timed again.
void EngineChoices::read_file() {
  std::string text;
  std::array<char, 1 << 14> chunk{};
  for (ssize_t size = 0; (size = read(file_.number, chunk.data(), chunk.size())) > 0;) {
    text.append(chunk.data(), size);
  }
  for (const std::string_view line : split(text, '\n')) {
    const std::vector<std::string_view> fields = split(line, '\t');
    if (fields.size() == 2) known_[std::string(fields[0])] = fields[1];
  }
}

}  // namespace mantissa::cuda
