#include "core/remote/job_inputs.hpp"

#include "core/base/digest.hpp"
#include "core/base/files.hpp"
#include "core/base/json.hpp"
#include "core/models/pt2/archive_copies.hpp"
#include "core/runs/resolve.hpp"
#include "core/runs/settings_table.hpp"
#include "core/runs/stored_path.hpp"

namespace mantissa::remote {
namespace {

namespace fs = std::filesystem;

class InputSender {
 public:
  InputSender(PathMap& paths, const Ask& ask, const Indexing& indexing)
      : paths_(paths), ask_(ask), indexing_(indexing) {}

  void send_inputs(Settings& settings) {
    Machine{}.store(settings);  // There, it is a local job.
    if (!settings.cache_folder.empty()) paths_.add(settings.cache_folder, settings.cache_folder);
    const bool has_text = !settings.model_text.empty() && names_input("model", settings.model);
    if (has_text) send_saved_archives(settings);
    for (const Setting& setting : all_settings()) {
      const auto* member = std::get_if<std::string Settings::*>(&setting.member);
      if (member == nullptr || !names_input(setting.key, settings.**member)) continue;
      std::string& path = settings.**member;
      const bool is_model = setting.key == "model" || setting.key == "discriminator";
      path = is_model && has_text ? unsent(path) : path_there(path);
    }
  }

  // NOLINTNEXTLINE(misc-no-recursion): a lesson that has been read is of a bounded depth
  void send_inputs(json::Json& lesson, bool is_settings = false) {
    for (const auto& entry : lesson.items()) {
      json::Json& value = entry.value();
      if (value.is_object()) send_inputs(value, entry.key() == "settings");
      if (is_settings && entry.key().starts_with("remote")) value = "";
      if (is_settings && value.is_string() && names_input(entry.key(), value))
        value = stored_path(path_there(path_from_stored(value)));
    }
  }

 private:
  /// Its file may have changed, but a copy in a run's folder has the saved fingerprint.
  void send_saved_archives(Settings& settings) {
    if (!path_on(paths_.machine.host, settings.model).empty()) return;
    const std::vector<ArchiveName> archives = model_in(settings).archives;
    for (std::size_t number = 0; number < archives.size(); ++number) {
      const auto& [path, fingerprint] = archives[number];
      (number == 0 ? settings.model : settings.discriminator) =
          paths_.machine.host + ":" + send(pt2::find_archive(fingerprint, path).path(), path);
      settings.model_text.clear();
    }
  }

  /// A model whose text is saved needs no file.
  std::string unsent(const std::string& path) {
    if (std::string there = path_on(paths_.machine.host, path); !there.empty()) return there;
    if (fs::path(path).is_absolute()) paths_.add(path, path);
    return path;
  }

  std::string path_there(const std::string& path) {
    if (std::string there = path_on(paths_.machine.host, path); !there.empty()) return there;
    if (!is_there(path)) return path;
    const fs::path full = fs::canonical(path);
    // A labels file may lie among the images, where the reader must know it for what it is.
    for (const auto& [there, here] : paths_.pairs) {
      const fs::path inner = full.lexically_relative(here);
      if (there != here && is_inner_path(inner.native())) return there / inner;
    }
    // A link may lead to a file whose name does not say what it is, as in a download cache.
    return send(full, full.extension() == fs::path(path).extension() || fs::is_directory(full)
                          ? full
                          : fs::absolute(path).lexically_normal());
  }

  std::string send(const fs::path& file, const fs::path& known_as) {
    std::string there = upload(file, known_as.filename(), ask_, indexing_);
    paths_.add(there, known_as);
    return there;
  }

  PathMap& paths_;
  const Ask& ask_;
  const Indexing& indexing_;
};

}  // namespace

JobRequest with_inputs_sent(JobRequest job, PathMap& paths, const Ask& ask,
                            const Indexing& indexing) {
  InputSender sender(paths, ask, indexing);
  if (job.kind == JobKind::Lesson) {
    json::Json lesson = json::parse_object(job.lesson);
    sender.send_inputs(lesson);
    job.lesson = json::text_of(lesson);
  } else if (job.kind != JobKind::Devices) {
    sender.send_inputs(job.experiment.settings);
  }
  return job;
}

void restore_inputs(const PathMap& paths, const Ask& ask, const Indexing& indexing) {
  for (const auto& [there, here] : paths.pairs) {
    const std::string tree = fs::path(there).parent_path().filename();
    if (there != here && is_sha256(tree) && is_there(here) &&
        ask({.place = Tree{tree}}).path.empty())
      upload(here, fs::path(there).filename(), ask, indexing);
  }
}

}  // namespace mantissa::remote
