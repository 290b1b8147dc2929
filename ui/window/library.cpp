#include "ui/window/library.hpp"

#include <QFileDialog>

#include "core/base/error.hpp"
#include "core/experiments/cell_training.hpp"
#include "core/experiments/lesson_file.hpp"
#include "core/remote/engine.hpp"
#include "core/runs/experiment_file.hpp"
#include "core/runs/resolve.hpp"
#include "ui/controls/plain_text.hpp"
#include "ui/controls/preferences.hpp"
#include "ui/pages/lesson_page.hpp"
#include "ui/pages/run_result.hpp"
#include "ui/setup/device_box.hpp"
#include "ui/setup/setup_panel.hpp"
#include "ui/window/main_window.hpp"
#include "ui/window/places.hpp"

namespace mantissa::ui {
namespace {

/// Empty unless that folder holds this very lesson, concluded.
std::optional<Results> kept_results(const Lesson& lesson) {
  const QString folder = kept_lesson_folder(lesson.name);
  if (folder.isEmpty()) return std::nullopt;
  try {
    Results kept = open_results(folder.toStdString());
    if (!kept.lesson || kept.lesson->conclusion.empty() || !kept.faults().empty() ||
        !have_ended(kept.lesson->sweep.cells, kept.runs))
      return std::nullopt;
    const Settings& where = kept.lesson->sweep.experiment.settings;
    Lesson same = where.remote.empty()
                      ? lesson
                      : with_options(lesson, {.device = where.device,
                                              .remote = where.remote,
                                              .remote_command = where.remote_command});
    if (!is_same_lesson(same, *kept.lesson)) return std::nullopt;
    // Its slides may have been edited since.
    same.conclusion = kept.lesson->conclusion;
    same.concluded = kept.lesson->concluded;
    same.holds = kept.lesson->holds;
    kept.lesson = std::move(same);
    return kept;
  } catch (const InputError&) {
    return std::nullopt;
  }
}

}  // namespace

Library::Library(MainWindow& window) : window_(window) {
  const Session& session = window.session();
  reader_.setMaxThreadCount(1);
  connect(&session, &Session::changed, this, &Library::note_runs);
  connect(&session, &Session::activity_changed, this, &Library::note_runs);
  connect(&session, &Session::concluded, this, [&session] {
    const RunSet& runs = session.runs();
    if (runs.lesson && runs.size() > 0 && !was_changed_live(*runs.lesson, runs.records()))
      keep_lesson_folder(runs.lesson->name, to_qt(runs.folder().string()));
  });
}

void Library::require_idle() const {
  if (window_.session().activity() != Activity::Idle)
    throw InputError("Runs are training. Wait for them or press Stop, and then open it.");
}

void Library::open(const QString& path, Earlier earlier) {
  require_idle();
  if (!QFileInfo(path).isFile()) {
    show_results(open_job_folder(path.toStdString()), earlier);
    return;
  }
  const Experiment opened = read_experiment(path.toStdString());
  // A control would quietly move a value that is out of range.
  model_of(with_optimizer_defaults(opened.settings));
  check_seeds(opened.settings.seed, opened.seeds);
  window_.set_experiment(opened);
  window_.places().open(opened.grid != Grid{} ? "sweep" : "compare");
  window_.unfold_setup(true);
  note_recent(path);
}

void Library::open_later(const QString& path, Earlier earlier) {
  if (QFileInfo(path).isFile()) {
    window_.attempt([&] { open(path, earlier); });
    return;
  }
  window_.say("Opening " + QFileInfo(path).fileName() + "…");
  reader_.start([=, this, opening = ++openings_] {
    const auto results = std::make_shared<Results>();
    QString fault;
    try {
      *results = open_job_folder(path.toStdString());
    } catch (const std::exception& error) {
      fault = to_qt(error.what());
    }
    QMetaObject::invokeMethod(this, [=, this] {
      if (opening != openings_) return;
      window_.say({});
      fault.isEmpty() ? window_.attempt([&] { show_results(std::move(*results), earlier); })
                      : show_problem(&window_, fault);
    });
  });
}

void Library::show_results(Results results, Earlier earlier) {
  require_idle();
  ++openings_;
  const bool replaces = earlier == Earlier::Replace;
  if (results.lesson && replaces) check_slides(*results.lesson);
  const QString page = !replaces        ? "compare"
                       : results.lesson ? "slides"
                       : results.tuning ? "auto-tune"
                       : results.sweep  ? "sweep"
                                        : "compare";
  if (replaces) {
    SetupPanel& setup = window_.setup();
    Experiment shown = results.experiment();
    // A lesson that is yet to run stays on the chosen machine.
    if (results.folder.empty() && setup.device().machine().is_remote())
      setup.device().store(shown.settings);
    window_.set_experiment(shown);
    if (!results.folder.empty()) setup.stay_offline();
  }
  window_.unfold_setup(false);
  if (!results.folder.empty() && results.runs.empty()) note_recent(to_qt(results.folder.string()));
  window_.session().show(std::move(results), earlier);
  if (page == "slides") window_.places().slides().show_slide(0);
  window_.places().open(page);
  if (page == "slides") window_.places().slides().setFocus();
}

void Library::open_lesson(Lesson lesson) {
  const std::optional<Lesson>& open = window_.session().runs().lesson;
  if (window_.session().activity() != Activity::Idle && open && open->name == lesson.name) {
    window_.places().open("slides");
    return;
  }
  std::optional<Results> kept = kept_results(lesson);
  show_results(kept ? std::move(*kept) : Results{.lesson = std::move(lesson)}, Earlier::Replace);
}

void Library::choose_lesson_file() {
  const QString path = QFileDialog::getOpenFileName(
      &window_, "A lesson", to_qt(user_lessons_folder().string()), "JSON (*.json)");
  if (!path.isEmpty()) open_lesson(read_lesson(path.toStdString()));
}

void Library::open_neighbouring_lesson(int step) {
  const std::optional<Lesson>& open = window_.session().runs().lesson;
  std::vector<Lesson> all = all_lessons().lessons;
  const auto found = std::ranges::find(all, open ? open->name : "", &Lesson::name);
  const Index wanted = found - all.begin() + step;
  if (found == all.end() || wanted >= std::ssize(all)) {
    window_.places().open("lessons");
  } else if (wanted >= 0) {
    open_lesson(std::move(all[wanted]));
    if (step < 0) window_.places().slides().show_slide(std::numeric_limits<int>::max());
  }
}

void Library::close() {
  require_idle();
  ++openings_;
  window_.session().clear();
  window_.places().open("welcome");
  window_.unfold_setup(true);
}

// While runs train, their result would change ten times a second.
void Library::note_runs() {
  const RunSet& runs = window_.session().runs();
  if (runs.folder().empty()) return;
  const bool is_idle =
      window_.session().activity() == Activity::Idle && !window_.session().is_following();
  const QString folder = to_qt(runs.folder().string());
  const QString result = is_idle ? brief_result(runs) : "unfinished";
  const QString note = folder + window_.experiment_name() + result;
  if (std::exchange(noted_, note) != note) note_recent(folder, window_.experiment_name(), result);
}

void Library::reopen_last() {
  if (const QString last = preferences().value("last").toString(); QFileInfo(last).isDir())
    open_later(last);
}

void Library::remember_as_last() {
  const Session& session = window_.session();
  const QString folder = to_qt(
      (session.job_folder().empty() ? session.runs().folder() : session.job_folder()).string());
  preferences().setValue("last", folder.isEmpty() ? "" : QFileInfo(folder).absoluteFilePath());
}

}  // namespace mantissa::ui
