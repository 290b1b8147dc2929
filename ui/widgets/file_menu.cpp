#include "ui/widgets/file_menu.hpp"

#include <QFileDialog>
#include <QFileInfo>
#include <QKeySequence>
#include <QMenu>
#include <QString>

#include <vector>

#include "core/runs/experiment_file.hpp"
#include "core/runs/resolve.hpp"
#include "ui/report/report.hpp"
#include "ui/widgets/charts_panel.hpp"
#include "ui/widgets/export_dialog.hpp"
#include "ui/widgets/gpu_box.hpp"
#include "ui/widgets/plain_text.hpp"
#include "ui/widgets/preferences.hpp"
#include "ui/widgets/result_tabs.hpp"
#include "ui/widgets/setup_panel.hpp"
#include "ui/widgets/snippet_dialog.hpp"

namespace mantissa::ui {

FileMenu::FileMenu(MainWindow& window)
    : WindowMenu("&File", window),
      session_(window.session()),
      recent_(new WindowMenu("Open r&ecent", window)) {
  needing_idle_ = {
      add("open", "&Open runs…", QKeySequence::Open, [this] { choose_folder(Earlier::Replace); }),
      add("add", "&Add runs to the charts…", Qt::CTRL | Qt::SHIFT | Qt::Key_O,
          [this] { choose_folder(Earlier::Keep); }),
      addMenu(recent_), add("clear", "C&lear the charts", {}, [this] { session_.clear(); })};
  recent_->setObjectName("recent");
  connect(recent_, &QMenu::aboutToShow, this, &FileMenu::list_recent);
  addSeparator();
  add("open_experiment", "Open ex&periment…", {}, [this] { open_experiment(); });
  add("save_experiment", "&Save experiment…", QKeySequence::Save, [this] { save_experiment(); });
  addSeparator();
  needing_runs_ = {
      add("report", "Write a &report…", Qt::CTRL | Qt::Key_R, [this] { save_report(); })};
  export_ = add("export", "E&xport charts…", Qt::CTRL | Qt::SHIFT | Qt::Key_E,
                [&] { export_charts(window.tabs().as_shown()); });
  export_->setIconText("Export…");
  export_->setToolTip("Save the charts as PNG, SVG, PDF or CSV, or copy them (Ctrl+Shift+E)");
  needing_charts_ = {export_, add("copy", "&Copy charts", Qt::CTRL | Qt::SHIFT | Qt::Key_C,
                                  [&] { copy_charts(window.tabs().as_shown()); })};
  export_code_ = add("export_code", "Expor&t code…", {}, [this] { export_code(); });
  addSeparator();
  add("quit", "&Quit", Qt::CTRL | Qt::Key_Q, [&] { window.close(); });
}

void FileMenu::add_table_actions(const QList<QAction*>& actions) {
  insertActions(export_code_, actions);
  needing_runs_ += actions;
}

void FileMenu::refresh() {
  for (QAction* action : needing_charts_) action->setEnabled(has_charts());
  for (QAction* action : needing_runs_) action->setEnabled(session_.runs().size() > 0);
  for (QAction* action : needing_idle_) action->setEnabled(session_.activity() == Activity::Idle);
}

void FileMenu::list_recent() {
  recent_->clear();
  for (const QString& path : recent_paths()) {
    const QString shown =
        fontMetrics().elidedText(path, Qt::ElideLeft, 40 * fontMetrics().height());
    recent_->add({}, as_menu_text(shown), {}, [=, this] { main_window().open(path); })
        ->setEnabled(QFileInfo::exists(path));
  }
  if (recent_->isEmpty()) recent_->addAction("Nothing yet")->setEnabled(false);
}

void FileMenu::choose_folder(Earlier earlier) {
  const QString folder = QFileDialog::getExistingDirectory(
      &main_window(), "A folder of runs", to_qt(Session::default_parent_folder().string()));
  if (!folder.isEmpty()) main_window().open(folder, earlier);
}

void FileMenu::open_experiment() {
  const QString path = QFileDialog::getOpenFileName(
      &main_window(), "An experiment, or a run.json to replay", {}, "JSON (*.json)");
  if (!path.isEmpty()) main_window().open(path);
}

void FileMenu::save_experiment() {
  const Experiment experiment = main_window().experiment();
  const QString path =
      QFileDialog::getSaveFileName(&main_window(), "Save the settings, the sweep and your recipes",
                                   "experiment.json", "JSON (*.json)");
  if (path.isEmpty()) return;
  write_experiment(path.toStdString(), experiment);
  note_recent(path);
  main_window().say("Saved " + path);
}

void FileMenu::save_report() {
  auto* dialog = new QFileDialog(&main_window(), "Write a report", "report.pdf");
  dialog->setObjectName("report_file");
  dialog->setAttribute(Qt::WA_DeleteOnClose);
  dialog->setAcceptMode(QFileDialog::AcceptSave);
  dialog->setNameFilters({"PDF (*.pdf)", "Web page (*.html)"});
  dialog->setDefaultSuffix("pdf");
  connect(dialog, &QFileDialog::filterSelected, this, [=](const QString& filter) {
    dialog->setDefaultSuffix(filter.contains("html") ? "html" : "pdf");
  });
  connect(dialog, &QFileDialog::fileSelected, this, [this](const QString& path) {
    main_window().attempt([&] {
      write_report(session_.runs(), main_window().tabs().compare().as_shown().options,
                   path.toStdString());
      main_window().say("Wrote " + path);
    });
  });
  dialog->open();
}

bool FileMenu::has_charts() const {
  const RunSet& runs = session_.runs();
  if (main_window().tabs().tab_key() == "planner") return runs.plan.has_value();
  return runs.size() > 0 || runs.tuning || runs.sweep;
}

void FileMenu::export_charts(const ExportRequest& request) {
  if (!has_charts()) return;
  auto* dialog = new ExportDialog(session_.runs(), request, &main_window());
  dialog->setAttribute(Qt::WA_DeleteOnClose);
  connect(dialog, &ExportDialog::exported, &main_window(), &MainWindow::say);
  dialog->open();
}

void FileMenu::copy_charts(const ExportRequest& request) {
  if (!has_charts()) return;
  main_window().attempt([&] {
    export_to_clipboard(session_.runs(), request);
    main_window().say("Copied to the clipboard.");
  });
}

void FileMenu::export_code() {
  main_window().attempt([&] {
    std::vector<SnippetDialog::Offer> offers;
    const RunSet& runs = session_.runs();
    if (runs.tuning && runs.tuning->choice) {
      offers.push_back({"Auto-tune's choice: " + runs.tuning->choice->title, *runs.tuning->choice,
                        with_optimizer_defaults(runs.tuning->settings)});
    }
    for (int run = runs.size(); run-- > 0;)
      offers.push_back({"Run: " + runs.comparisons()[run].label, runs[run].recipe,
                        runs[run].settings, runs[run].changes});
    const Experiment experiment = main_window().setup().experiment();
    std::vector<Recipe> recipes = experiment.recipes;
    for (const Preset& preset : all_presets()) recipes.push_back(preset.recipe);
    for (const Recipe& recipe : recipes) {
      offers.push_back({recipe.title, recipe_in(experiment, recipe.name),
                        with_optimizer_defaults(experiment.settings), experiment.changes});
    }
    auto* dialog = new SnippetDialog(offers, &main_window());
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->open();
  });
}

}  // namespace mantissa::ui
