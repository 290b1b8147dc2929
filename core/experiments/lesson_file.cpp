#include "core/experiments/lesson_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <string_view>

#include "core/base/machine.hpp"
#include "core/base/resources.hpp"
#include "core/experiments/cells.hpp"
#include "core/experiments/conclusion.hpp"
#include "core/runs/experiment_file.hpp"
#include "core/runs/json_fields.hpp"

namespace mantissa {
namespace {

namespace fs = std::filesystem;
using namespace json;

constexpr int lesson_format_version = 1;

/// A long text may be written as a list of its lines.
void read_text(const Json& json, const std::string& key, std::string& text) {
  if (!json.contains(key) || !json[key].is_array()) {
    read_key(json, key, text, Author::Person);
    return;
  }
  std::vector<std::string> lines;
  read_key(json, key, lines, Author::Person);
  text = join(lines, " ");
}

/// The entries of an object that may be absent.
Json entries_of(const Json& json, const std::string& key) {
  Json entries = json.value(key, Json::object());
  require(entries.is_object(), entries, "an object in braces");
  for (const auto& entry : entries.items()) {
    if (!entry.key().empty() && entry.key().find_first_not_of(
                                    "abcdefghijklmnopqrstuvwxyz0123456789_-") == std::string::npos)
      continue;
    throw InputError(fmt::format(
        R"(the name "{}" in "{}" has more than small letters, digits, - and _)", entry.key(), key));
  }
  return entries;
}

/// The window checks the options, since only it knows the charts.
OptionTexts shown_in(const Json& json) {
  OptionTexts options;
  const Json entries = entries_of(json, "show");
  for (const auto& entry : entries.items()) {
    require(entry.value().is_primitive(), entry.value(), "the value of an option");
    options[entry.key()] =
        entry.value().is_string() ? entry.value().get<std::string>() : entry.value().dump();
  }
  return options;
}

class Reader {
 public:
  Reader(Json json, fs::path folder) : json_(std::move(json)), folder_(std::move(folder)) {}

  Lesson read(const std::string& name) {
    refuse_other_keys(json_, {"format_version", "name", "title", "question", "explanation",
                              "look_at", "staged", "takes", "tab", "show", "experiment", "variants",
                              "plans", "what_if", "figures", "conclusion"});
    for (const char* key : {"title", "question", "experiment", "conclusion"}) {
      if (!json_.contains(key)) throw InputError(fmt::format("it has no \"{}\"", key));
    }
    lesson_.name = name;
    for (const auto& [key, text] : {std::pair("name", &Lesson::name),
                                    {"title", &Lesson::title},
                                    {"question", &Lesson::question},
                                    {"explanation", &Lesson::explanation},
                                    {"look_at", &Lesson::look_at},
                                    {"staged", &Lesson::set_up},
                                    {"takes", &Lesson::takes},
                                    {"tab", &Lesson::tab}}) {
      read_text(json_, key, lesson_.*text);
    }
    lesson_.tab = lower_case(trimmed(lesson_.tab));
    require(std::count(Lesson::tabs.begin(), Lesson::tabs.end(), lesson_.tab) > 0, lesson_.tab,
            "one of the tabs " + join({Lesson::tabs.begin(), Lesson::tabs.end()}, ", "));
    lesson_.show = shown_in(json_);
    read_runs();
    read_plans();
    read_what_if();
    read_conclusion();
    check_conclusion(lesson_);
    json_["name"] = lesson_.name;
    json_["format_version"] = lesson_format_version;
    lesson_.source = text_of(json_);
    return std::move(lesson_);
  }

 private:
  /// The lesson's experiment with `patch` laid over it. Its paths become full ones in the patch.
  Experiment patched(Json& patch) {
    require(patch.is_object(), patch, "an object in braces");
    Json whole = json_["experiment"];
    whole.merge_patch(patch);
    const Experiment experiment = experiment_from_json(text_of(whole), folder_);
    for (const auto& [key, path] : {std::pair("model", &Settings::model),
                                    {"data", &Settings::data},
                                    {"labels", &Settings::labels},
                                    {"weights", &Settings::weights},
                                    {"discriminator", &Settings::discriminator}}) {
      if (patch.contains("settings") && patch["settings"].contains(key))
        patch["settings"][key] = stored_path(experiment.settings.*path);
    }
    return experiment;
  }

  void read_runs() {
    Sweep& sweep = lesson_.sweep;
    sweep.experiment = patched(json_["experiment"]);
    sweep.cells = cells_of(sweep.experiment);
    const Json variants = entries_of(json_, "variants");
    if (lesson_.is_sweep() && !variants.empty())
      throw InputError("it has both a sweep and variants");
    for (const auto& entry : variants.items()) {
      for (Cell& cell : cells_of(patched(json_["variants"][entry.key()]))) {
        cell.name.insert(0, entry.key() + ".");
        sweep.cells.push_back(std::move(cell));
      }
      if (std::ssize(sweep.cells) > Sweep::max_cells)
        throw InputError(fmt::format("it has over {} runs", Sweep::max_cells));
    }
  }

  void read_plans() {
    const Json plans = entries_of(json_, "plans");
    for (const auto& entry : plans.items()) {
      Json patch = entry.value();
      std::string framework = "mantissa";
      read_key(patch, "framework", framework, Author::Person);
      require(framework == "mantissa" || framework == "pytorch", framework, "mantissa or pytorch");
      if (patch.is_object()) patch.erase("framework");
      lesson_.plans.push_back(
          {entry.key(),
           patched(patch),
           {framework == "pytorch" ? PlannedFramework::PyTorch : PlannedFramework::Mantissa}});
      lesson_.plans.back().experiment.seeds = 1;
      lesson_.plans.back().experiment.grid = {};
      json_["plans"][entry.key()].update(patch);
    }
  }

  void read_what_if() {
    read_key(json_, "what_if", lesson_.what_if, Author::Person);
    for (const std::string& name : lesson_.what_if) {
      require(std::ranges::count(lesson_.sweep.cells, name, &Cell::name) > 0, name,
              "the name of one of its runs");
    }
  }

  void read_conclusion() {
    const Json metrics = entries_of(json_, "figures");
    for (const auto& entry : metrics.items())
      read_text(metrics, entry.key(), lesson_.metrics.emplace_back(entry.key(), "").second);
    const Json& parts = json_["conclusion"];
    require(parts.is_array(), parts, "a list of statements");
    for (const Json& part : parts) {
      require(part.is_object(), part, "a statement in braces");
      refuse_other_keys(part, {"when", "say", "expect", "point", "show"});
      auto& [when, say, expect, point, show] = lesson_.statements.emplace_back();
      show = shown_in(part);
      read_text(part, "when", when);
      read_text(part, "say", say);
      read_text(part, "expect", expect);
      read_text(part, "point", point);
      if (expect.empty() != point.empty())
        throw InputError(R"(a statement has one of "expect" and "point" without the other)");
    }
  }

  Json json_;
  fs::path folder_;
  Lesson lesson_;
};

Lesson lesson_from(std::string_view text, const fs::path& file, const std::string& name) {
  int version = lesson_format_version;
  try {
    const Json json = parse_object(text);
    read_key(json, "format_version", version, Author::Person);
    if (version <= lesson_format_version) return Reader(json, file.parent_path()).read(name);
  } catch (const std::exception& error) {
    throw InputError(
        fmt::format("{} is not a valid lesson: {}. Correct it; docs/teaching.md has an example.",
                    file.string(), fault_of(error)));
  }
  refuse_newer(file, version, lesson_format_version);
  return {};
}

}  // namespace

LessonList all_lessons() {
  LessonList list;
  for (const std::string_view path : resources_in("lessons/")) {
    const std::string stem = fs::path(path).stem().string();
    list.lessons.push_back(
        lesson_from(resource(path), fs::path("/") / path, stem.substr(stem.find('-') + 1)));
  }
  std::set<fs::path> files;
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(user_lessons_folder(), ignored)) {
    if (lower_case(entry.path().extension().string()) == ".json") files.insert(entry.path());
  }
  for (const fs::path& file : files) {
    try {
      list.lessons.push_back(read_lesson(file));
    } catch (const InputError& error) {
      list.faults.emplace_back(error.what());
    }
  }
  return list;
}

fs::path user_lessons_folder() {
  return config_folder().empty() ? "" : config_folder() / "lessons";
}

Lesson find_lesson(const std::string& name) {
  std::error_code ignored;
  if (fs::is_regular_file(name, ignored) || name.ends_with(".json") || name == "/dev/stdin")
    return read_lesson(name);
  if (const fs::path own = user_lessons_folder() / (name + ".json");
      own.has_parent_path() && is_there(own))
    return read_lesson(own);
  std::vector<std::string> names;
  for (Lesson& lesson : all_lessons().lessons) {
    names.push_back(lesson.name);
    if (lower_case(lesson.name) == lower_case(name) || parse_integer(name) == std::ssize(names))
      return std::move(lesson);
  }
  throw InputError(fmt::format("There is no lesson \"{}\". Use a file, a number, or one of {}.",
                               name, join(names, ", ")));
}

Lesson read_lesson(const fs::path& file) {
  return lesson_from(read_file(file), fs::absolute(file), file.stem().string());
}

Lesson lesson_from_source(const std::string& source) {
  return lesson_from(source, fs::absolute("lesson.json"), "lesson");
}

bool is_same_lesson(const Lesson& one, const Lesson& other) {
  const auto substance = [](const Lesson& lesson) {
    Json json = parse_object(lesson.source);
    for (const char* key : {"look_at", "tab", "show", "takes"}) json.erase(key);
    for (Json& statement : json["conclusion"]) statement.erase("show");
    return json;
  };
  return substance(one) == substance(other);
}

Lesson with_options(const Lesson& lesson, const LessonOptions& options) {
  Json json = parse_object(lesson.source);
  const auto set = [&](const char* key, const auto& value) {
    if (value) json["experiment"]["settings"][key] = *value;
  };
  set("seed", options.seed);
  set("threads", options.threads);
  set("device", options.device);
  set("cpu_bf16", options.cpu_bf16);
  set("gpu", options.gpu);
  set("remote", options.remote);
  set("remote_command", options.remote_command);
  if (options.data) set("data", std::optional(stored_path(*options.data)));
  return lesson_from(text_of(json), fs::absolute(lesson.name), lesson.name);
}

}  // namespace mantissa
