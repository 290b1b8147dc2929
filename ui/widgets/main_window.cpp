#include "ui/widgets/main_window.hpp"

#include <QActionGroup>
#include <QDropEvent>
#include <QFileDialog>
#include <QHBoxLayout>
#include <QLabel>
#include <QMenuBar>
#include <QMessageBox>
#include <QMimeData>
#include <QScreen>
#include <QStatusBar>

#include "core/store/experiment_file.hpp"
#include "core/store/run_folder.hpp"
#include "core/store/tuning_file.hpp"
#include "core/train/setup.hpp"
#include "ui/widgets/appearance.hpp"
#include "ui/widgets/card_box.hpp"
#include "ui/widgets/charts_panel.hpp"
#include "ui/widgets/data_page.hpp"
#include "ui/widgets/export_dialog.hpp"
#include "ui/widgets/findings_page.hpp"
#include "ui/widgets/live_bar.hpp"
#include "ui/widgets/plain_text.hpp"
#include "ui/widgets/planner_page.hpp"
#include "ui/widgets/recipe_list.hpp"
#include "ui/widgets/result_tabs.hpp"
#include "ui/widgets/run_bar.hpp"
#include "ui/widgets/run_table_view.hpp"
#include "ui/widgets/setup_panel.hpp"
#include "ui/widgets/snippet_dialog.hpp"
#include "ui/widgets/tune_page.hpp"

namespace mantissa::ui {
namespace {

constexpr int message_ms = 8000;

constexpr const char* about_text =
    "<h3>Mantissa " MANTISSA_VERSION
    "</h3><p>Trains a small network in several precisions, and shows loss stability, memory and "
    "speed side by side.</p><p>In a chart, hover for values, drag or scroll to zoom, double-click "
    "to reset, and click the legend to hide a run.</p><p>Free software under the GNU GPL, version "
    "3. Fashion-MNIST is by Han Xiao, Kashif Rasul and Roland Vollgraf of Zalando Research.</p>";

QStringList local_paths(const QDropEvent& event) {
  QStringList paths;
  for (const QUrl& url : event.mimeData()->urls()) {
    if (url.isLocalFile()) paths.push_back(QDir::cleanPath(url.toLocalFile()));
  }
  return paths;
}

}  // namespace

MainWindow::MainWindow()
    : setup_(new SetupPanel),
      tabs_(new ResultTabs(session_, [this] { return setup_->experiment(); })),
      saved_in_(plain_label("saved_in", this)),
      export_(make_action("export", "&Export charts…", Qt::CTRL | Qt::SHIFT | Qt::Key_E,
                          [this] { export_charts(tabs_->as_shown()); })) {
  setWindowTitle("Mantissa");
  setAcceptDrops(true);
  export_->setIconText("Export…");
  export_->setToolTip("Save the charts as PNG, SVG, PDF or CSV, or copy them (Ctrl+Shift+E)");
  auto* bar = new RunBar(session_, export_);
  auto* table = new RunTableView(session_);

  auto* results = new QVBoxLayout;
  results->addWidget(bar);
  results->addWidget(new LiveBar(session_, [this] { return setup_->recipes().custom(); }));
  results->addWidget(tabs_, 1);
  results->addWidget(table);
  setCentralWidget(new QWidget);
  auto* layout = new QHBoxLayout(centralWidget());
  layout->setContentsMargins(10, 8, 10, 0);
  layout->addWidget(setup_);
  layout->addLayout(results, 1);
  saved_in_->setWordWrap(false);
  saved_in_->setIndent(8);
  statusBar()->addWidget(saved_in_, 1);
  add_menus(*bar);

  connect_tabs();
  connect(tabs_, &QTabWidget::currentChanged, this, [=, this] {
    table->setVisible(tabs_->shows_runs());
    refresh();
  });
  connect(&session_, &Session::planned, this, &MainWindow::refresh);
  connect(bar, &RunBar::start_requested, this, &MainWindow::start);
  connect(table, &RunTableView::run_selected, &tabs_->compare(), &ChartsPanel::set_stacked_run);
  connect(&session_, &Session::refused, this,
          [this](const QString& message) { show_problem(this, message); });
  connect(&session_, &Session::rearranged, this, &MainWindow::refresh);
  connect(&session_, &Session::activity_changed, this, &MainWindow::refresh);
  refresh();
  // A small screen must still have room for the title bar.
  resize(QSize(1280, 720).boundedTo(screen()->availableSize() - QSize(0, 32)));
}

// The panels refer to the session, which would otherwise go before them.
MainWindow::~MainWindow() {
  delete centralWidget();
}

void MainWindow::connect_tabs() {
  for (ChartPage* page : tabs_->chart_pages()) {
    connect(page, &ChartPage::export_requested, this, &MainWindow::export_charts);
    connect(page, &ChartPage::copy_requested, this, &MainWindow::copy_charts);
  }
  connect(&tabs_->findings(), &FindingsPage::cure_requested, this, [this](const Experiment& cured) {
    if (session_.activity() != Activity::Idle)
      statusBar()->showMessage("The cured run starts when these have ended.", message_ms);
    for (const Recipe& recipe : cured.recipes) setup_->recipes().add(recipe);
    session_.start_next(cured);
    tabs_->setCurrentIndex(0);
  });
  connect(setup_, &SetupPanel::described, &tabs_->data_page(), &DataPage::show_data);
  connect(setup_, &SetupPanel::settled, &tabs_->planner(), &PlannerPage::replan);
  connect(&tabs_->planner(), &PlannerPage::batch_requested, setup_, &SetupPanel::set_batch);
  // They are one choice, offered in two places.
  CardBox& for_runs = setup_->card();
  CardBox& for_chart = tabs_->compare().card();
  connect(&for_runs, &CardBox::chosen, this, [&] { for_chart.set_name(for_runs.name()); });
  connect(&for_chart, &CardBox::chosen, this, [&] { for_runs.set_name(for_chart.name()); });
  const TunePage& tune = tabs_->tune();
  connect(&tune, &TunePage::start_requested, this, [&] {
    attempt([&] {
      session_.tune(tune.trials_of(setup_->experiment()), tune.tune_options(), setup_->folder());
    });
  });
  connect(&tune, &TunePage::use_requested, this, [this](const Recipe& recipe) {
    setup_->recipes().add(recipe);
    setup_->recipes().tick_only({"fp32", recipe.name});
  });
  connect(&tune, &TunePage::take_home_requested, this, &MainWindow::take_home);
}

void MainWindow::start() {
  setup_->keep_choices();
  attempt([&] { session_.start(setup_->experiment(), setup_->folder(), setup_->earlier()); });
}

void MainWindow::attempt(const std::function<void()>& work) {
  try {
    work();
  } catch (const std::exception& error) {
    show_problem(this, to_qt(error.what()));
  }
}

void MainWindow::show_runs(std::vector<RunRecord> runs, Earlier earlier) {
  if (earlier == Earlier::Replace) setup_->set_experiment(experiment_of(runs));
  session_.show(std::move(runs), earlier);
}

void MainWindow::show_tuning_in(const std::filesystem::path& folder) {
  if (std::optional<Tuning> tuning = read_tuning(folder)) {
    setup_->set_experiment({tuning->settings});
    session_.show(std::move(*tuning));
    tabs_->setCurrentWidget(&tabs_->tune());
  }
}

void MainWindow::closeEvent(QCloseEvent* event) {
  session_.stop();
  QMainWindow::closeEvent(event);
}

void MainWindow::dragEnterEvent(QDragEnterEvent* event) {
  if (!local_paths(*event).empty()) event->accept();
}

void MainWindow::dropEvent(QDropEvent* event) {
  event->setDropAction(Qt::CopyAction);  // After a move, a file manager may delete its source.
  event->accept();
  setup_->use_paths(local_paths(*event));
  tabs_->setCurrentWidget(&tabs_->data_page());
}

QAction* MainWindow::make_action(const QString& name, const QString& text,
                                 const QKeySequence& shortcut, const std::function<void()>& act) {
  auto* action = new QAction(text, this);
  action->setObjectName(name);
  action->setShortcut(shortcut);
  connect(action, &QAction::triggered, this, act);
  return action;
}

void MainWindow::add_menus(const RunBar& bar) {
  needing_idle_ = {make_action("open", "&Open runs…", QKeySequence::Open,
                               [this] { choose_folder(Earlier::Replace); }),
                   make_action("add", "&Add runs to the charts…", Qt::CTRL | Qt::SHIFT | Qt::Key_O,
                               [this] { choose_folder(Earlier::Keep); }),
                   make_action("clear", "C&lear the charts", {}, [this] { session_.clear(); })};
  needing_runs_ = {export_, make_action("copy", "&Copy charts", Qt::CTRL | Qt::SHIFT | Qt::Key_C,
                                        [this] { copy_charts(tabs_->as_shown()); })};
  QMenu* file = menuBar()->addMenu("&File");
  file->addActions(needing_idle_);
  file->addSeparator();
  file->addAction(
      make_action("open_experiment", "Open ex&periment…", {}, [this] { open_experiment(); }));
  file->addAction(make_action("save_experiment", "&Save experiment…", QKeySequence::Save,
                              [this] { save_experiment(); }));
  file->addSeparator();
  file->addActions(needing_runs_);
  file->addAction(make_action("take_home", "&Take a recipe home…", {}, [this] { take_home(); }));
  file->addSeparator();
  file->addAction(make_action("quit", "&Quit", Qt::CTRL | Qt::Key_Q, [this] { close(); }));

  menuBar()->addMenu("&Run")->addActions(bar.commands());

  QMenu* view = menuBar()->addMenu("&View");
  view->addAction(make_action("reset", "&Reset zoom", Qt::CTRL | Qt::Key_0, [this] {
    for (ChartPage* page : tabs_->chart_pages()) page->reset_zoom();
  }));
  view->addSeparator();
  add_appearances(*view);

  menuBar()->addMenu("&Help")->addAction(make_action("about", "&About Mantissa", {}, [this] {
    QMessageBox::about(this, "Mantissa", about_text);
  }));
}

void MainWindow::add_appearances(QMenu& menu) {
  auto* group = new QActionGroup(this);
  const auto add = [&](const QString& name, const QString& text, Appearance appearance) {
    QAction* action =
        group->addAction(make_action(name, text, {}, [=] { set_appearance(appearance); }));
    action->setCheckable(true);
    action->setChecked(appearance == Appearance::System);
  };
  add("system", "&System colours", Appearance::System);
  add("light", "&Light", Appearance::Light);
  add("dark", "&Dark", Appearance::Dark);
  menu.addActions(group->actions());
}

void MainWindow::choose_folder(Earlier earlier) {
  const QString folder = QFileDialog::getExistingDirectory(
      this, "A folder of runs", to_qt(Session::default_parent_folder().string()));
  if (!folder.isEmpty())
    attempt([&] {
      show_runs(open_runs(folder.toStdString()), earlier);
      show_tuning_in(folder.toStdString());
    });
}

void MainWindow::open_experiment() {
  const QString path = QFileDialog::getOpenFileName(this, "An experiment, or a run.json to replay",
                                                    {}, "JSON (*.json)");
  if (path.isEmpty()) return;
  attempt([&] {
    const Experiment experiment = read_experiment(path.toStdString());
    // A control would quietly move a value that is out of range.
    model_of(with_optimizer_defaults(experiment.settings));
    setup_->set_experiment(experiment);
  });
}

void MainWindow::save_experiment() {
  attempt([&] {
    const Experiment experiment = setup_->experiment();
    const QString path = QFileDialog::getSaveFileName(this, "Save the settings and your recipes",
                                                      "experiment.json", "JSON (*.json)");
    if (path.isEmpty()) return;
    write_experiment(path.toStdString(), experiment);
    statusBar()->showMessage("Saved " + path, message_ms);
  });
}

void MainWindow::take_home() {
  attempt([&] {
    std::vector<SnippetDialog::Offer> offers;
    const RunSet& runs = session_.runs();
    if (runs.tuning && runs.tuning->choice) {
      offers.push_back({"Auto-tune's choice: " + runs.tuning->choice->title, *runs.tuning->choice,
                        with_optimizer_defaults(runs.tuning->settings)});
    }
    for (int run = runs.size(); run-- > 0;)
      offers.push_back(
          {"Run: " + runs.standings()[run].label, runs[run].recipe, runs[run].settings});
    const Experiment experiment = setup_->experiment();
    std::vector<Recipe> recipes = experiment.recipes;
    for (const Preset& preset : all_presets()) recipes.push_back(preset.recipe);
    for (const Recipe& recipe : recipes) {
      offers.push_back({recipe.title, recipe_in(experiment, recipe.name),
                        with_optimizer_defaults(experiment.settings)});
    }
    auto* dialog = new SnippetDialog(offers, this);
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->open();
  });
}

bool MainWindow::has_charts() const {
  const RunSet& runs = session_.runs();
  if (tabs_->currentWidget() == &tabs_->planner()) return runs.plan.has_value();
  return runs.size() > 0 || runs.tuning;
}

void MainWindow::export_charts(const ExportRequest& request) {
  if (!has_charts()) return;
  auto* dialog = new ExportDialog(session_.runs(), request, this);
  dialog->setAttribute(Qt::WA_DeleteOnClose);
  connect(dialog, &ExportDialog::exported, this,
          [this](const QString& message) { statusBar()->showMessage(message, message_ms); });
  dialog->open();
}

void MainWindow::copy_charts(const ExportRequest& request) {
  if (!has_charts()) return;
  attempt([&] {
    export_to_clipboard(session_.runs(), request);
    statusBar()->showMessage("Copied to the clipboard.", message_ms);
  });
}

void MainWindow::refresh() {
  const std::vector<RunRecord>& runs = session_.runs().records();
  for (QAction* action : needing_runs_) action->setEnabled(has_charts());
  for (QAction* action : needing_idle_) action->setEnabled(session_.activity() == Activity::Idle);
  saved_in_->setText(runs.empty() ? QString()
                                  : "Saved in " + to_qt(runs.back().folder.parent_path().string()));
}

}  // namespace mantissa::ui
