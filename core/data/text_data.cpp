#include "core/data/text_data.hpp"

#include <fmt/core.h>

#include <cstring>

#include "core/base/encoding.hpp"
#include "core/base/error.hpp"
#include "core/base/machine.hpp"
#include "core/base/text.hpp"
#include "core/data/fingerprint.hpp"
#include "core/data/stamp.hpp"

namespace mantissa {
namespace {

/// Other files of the package are not fit for a classroom.
constexpr std::array fortune_files{"computers", "science", "people"};
constexpr Index held_out_of = 10;
constexpr Index max_corpus_bytes = Index{1} << 30;

/// By split.
using Texts = std::array<std::string, 2>;

std::filesystem::path fortunes_folder() {
  const std::string given = environment("MANTISSA_FORTUNES");
  return given.empty() ? "/usr/share/games/fortunes" : given;
}

/// Examples follow each other without overlapping.
class TextWindows final : public Dataset {
 public:
  TextWindows(std::shared_ptr<const Texts> texts, Index context)
      : texts_(std::move(texts)), context_(context) {}

  void read(Split split, Index example, std::span<std::byte> input,
            std::span<std::byte> target) const override {
    const std::string& text = texts_->at(static_cast<std::size_t>(split));
    std::vector<std::int32_t> tokens(context_ + 1);
    for (Index place = 0; place <= context_; ++place)
      tokens[place] = static_cast<unsigned char>(text[example * context_ + place]);
    std::memcpy(input.data(), tokens.data(), input.size());
    std::memcpy(target.data(), tokens.data() + 1, target.size());
  }

 private:
  std::shared_ptr<const Texts> texts_;
  Index context_;
};

Texts fortunes() {
  if (!fortunes_are_installed()) {
    throw InputError(
        fmt::format("The fortunes are not in {}. Install the package fortunes, name a text file, "
                    "or use the data \"{}\".",
                    fortunes_folder().string(), generated_text_name));
  }
  Texts texts;
  Index entry = 0;
  for (const char* name : fortune_files) {
    const std::string file = read_file(fortunes_folder() / name);
    for (const std::string_view line : split(file, '\n')) {
      const bool ends_entry = line == "%";
      texts.at(entry % held_out_of == held_out_of - 1 ? 1 : 0)
          .append(ends_entry ? "" : line)
          .append("\n");
      entry += ends_entry ? 1 : 0;
    }
  }
  return texts;
}

/// Sentences from a small grammar, so that there is spelling and agreement to learn.
std::string generated_text() {
  constexpr std::array adjectives{"small",  "quiet", "bright",  "careful",
                                  "hungry", "old",   "curious", "patient"};
  constexpr std::array nouns{"otter", "robot",   "sailor", "teacher",
                             "raven", "painter", "badger", "gardener"};
  constexpr std::array verbs{"follow", "count",    "greet", "remember",
                             "draw",   "question", "help",  "visit"};
  constexpr std::array endings{
      "", " at dawn", " by the river", " every winter", " in silence", " after supper"};
  std::string text;
  for (Index sentence = 0; sentence < 10'000; ++sentence) {
    const RandomStream random(0, Draw::Text, sentence);
    const auto pick = [&](Index draw, const auto& words) {
      return words.at(random.below(draw, std::ssize(words)));
    };
    const bool is_plural = random.below(6, 2) == 1;
    text += fmt::format("The {} {}{} {}{} the {} {}{}.\n", pick(0, adjectives), pick(1, nouns),
                        is_plural ? "s" : "", pick(2, verbs), is_plural ? "" : "s",
                        pick(3, adjectives), pick(4, nouns), pick(5, endings));
  }
  return text;
}

/// As UTF-8 with Unix line ends, however it was saved.
std::string users_text(const std::string& path) {
  std::string text = read_text(path, max_corpus_bytes);
  const bool has_line_feeds = text.find('\n') != std::string::npos;
  has_line_feeds ? static_cast<void>(std::erase(text, '\r'))
                 : std::replace(text.begin(), text.end(), '\r', '\n');
  return text;
}

Texts with_end_held_out(const std::string& text) {
  const std::size_t end = text.size() - text.size() / held_out_of;
  return {text.substr(0, end), text.substr(end)};
}

}  // namespace

bool fortunes_are_installed() {
  return std::all_of(fortune_files.begin(), fortune_files.end(),
                     [](const char* name) { return is_there(fortunes_folder() / name); });
}

std::string default_text() {
  return std::string(fortunes_are_installed() ? fortunes_name : generated_text_name);
}

DataInfo describe_text(const std::string& name, Index context) {
  if (context == 0)
    throw InputError(fmt::format(
        "\"{}\" is text, which needs a model of tokens. Use the model gpt, or other data.", name));
  const bool is_fortunes = name == fortunes_name;
  const auto texts = std::make_shared<const Texts>(
      is_fortunes
          ? fortunes()
          : with_end_held_out(name == generated_text_name ? generated_text() : users_text(name)));
  const auto examples_in = [&](const std::string& text) {
    return std::max<Index>(0, std::ssize(text) - 1) / context;
  };
  const ExampleTensor bytes{{1, context}, DType::I32, 0, 255};
  DataInfo info{
      .name = is_built_in_text(name) ? name : std::filesystem::canonical(name).string(),
      .credit = is_fortunes ? "Quotations from Debian's fortunes package, by many authors" : "",
      .train_examples = examples_in(texts->front()),
      .test_examples = examples_in(texts->back()),
      .open = [=](Index /*resolution*/) { return std::make_unique<TextWindows>(texts, context); },
      .fingerprint = Fingerprint().add(texts->front()).add(texts->back()).text(),
      .split = is_fortunes ? "Every tenth entry is held out as the test split."
                           : "The last tenth of the text is held out as the test split.",
      .normalization = "Each byte is one token.",
      .tensors = TensorData{bytes, bytes, true}};
  info.stamp = stamped(context, info.fingerprint);
  return info;
}

}  // namespace mantissa
