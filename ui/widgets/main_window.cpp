#include "ui/widgets/main_window.hpp"

#include <QDir>
#include <QFileInfo>
#include <QFont>
#include <QFontInfo>
#include <QHBoxLayout>
#include <QLabel>
#include <QMenuBar>
#include <QMessageBox>
#include <QMimeData>
#include <QPushButton>
#include <QScreen>
#include <QSize>
#include <QStatusBar>
#include <QStringList>
#include <QTabWidget>
#include <QUrl>
#include <QVBoxLayout>
#include <QWidget>

#include <array>
#include <optional>
#include <utility>

#include "core/remote/engine.hpp"
#include "core/runs/experiment_file.hpp"
#include "core/runs/resolve.hpp"
#include "ui/widgets/charts_panel.hpp"
#include "ui/widgets/data_page.hpp"
#include "ui/widgets/device_box.hpp"
#include "ui/widgets/device_menu.hpp"
#include "ui/widgets/file_menu.hpp"
#include "ui/widgets/findings_page.hpp"
#include "ui/widgets/gpu_box.hpp"
#include "ui/widgets/grid_form.hpp"
#include "ui/widgets/lesson_menu.hpp"
#include "ui/widgets/lesson_panel.hpp"
#include "ui/widgets/live_bar.hpp"
#include "ui/widgets/plain_text.hpp"
#include "ui/widgets/planner_page.hpp"
#include "ui/widgets/preferences.hpp"
#include "ui/widgets/recipe_list.hpp"
#include "ui/widgets/result_tabs.hpp"
#include "ui/widgets/run_bar.hpp"
#include "ui/widgets/run_table_view.hpp"
#include "ui/widgets/setup_panel.hpp"
#include "ui/widgets/sweep_page.hpp"
#include "ui/widgets/tune_page.hpp"
#include "ui/widgets/view_menu.hpp"

namespace mantissa::ui {
namespace {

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
      lesson_(new LessonPanel(session_)),
      tabs_(new ResultTabs(session_, [this] { return planned_experiment(); })),
      table_(new RunTableView(session_)),
      live_(new LiveBar(session_, [this] { return setup_->recipes().custom(); })),
      file_(new FileMenu(*this)),
      view_(new ViewMenu(*this)),
      saved_in_(plain_label("saved_in", this)) {
  setWindowTitle("Mantissa");
  setAcceptDrops(true);
  auto* bar = new RunBar(session_, file_->export_action());
  auto* results = new QVBoxLayout;
  results->addWidget(bar);
  results->addWidget(live_);
  results->addWidget(tabs_, 1);
  results->addWidget(table_);
  setCentralWidget(new QWidget);
  auto* layout = new QHBoxLayout(centralWidget());
  layout->setContentsMargins(10, 8, 10, 0);
  layout->addWidget(setup_);
  layout->addWidget(lesson_);
  layout->addLayout(results, 1);
  saved_in_->setWordWrap(false);
  saved_in_->setIndent(8);
  statusBar()->addWidget(saved_in_, 1);

  file_->add_table_actions(table_->copy_actions());
  menuBar()->addMenu(file_);
  menuBar()->addMenu("&Run")->addActions(bar->commands());
  menuBar()->addMenu(view_);
  menuBar()->addMenu(new DeviceMenu(*this));
  menuBar()->addMenu(new LessonMenu(*this));
  auto* help = new WindowMenu("&Help", *this);
  help->add("about", "&About Mantissa", {},
            [this] { QMessageBox::about(this, "Mantissa", about_text); });
  menuBar()->addMenu(help);

  connect_tabs();
  connect_gpus();
  connect(tabs_, &QTabWidget::currentChanged, this, &MainWindow::refresh);
  connect(&session_, &Session::planned, this, &MainWindow::refresh);
  connect(bar, &RunBar::start_requested, this, &MainWindow::start);
  connect(lesson_, &LessonPanel::start_requested, this, &MainWindow::start);
  connect(table_, &RunTableView::run_selected, &tabs_->compare(), &ChartsPanel::set_stacked_run);
  for (const auto problem : {&Session::refused, &Session::found_damage})
    connect(&session_, problem, this, [this](const QString& text) { show_problem(this, text); });
  connect(&session_, &Session::rearranged, this, &MainWindow::refresh);
  connect(&session_, &Session::activity_changed, this, &MainWindow::refresh);
  // It is queued, so that the window stays open if the stop ends with a message.
  connect(
      &session_, &Session::activity_changed, this,
      [this] {
        if (session_.activity() == Activity::Idle && std::exchange(closes_when_idle_, false) &&
            findChild<QMessageBox*>() == nullptr)
          close();
      },
      Qt::QueuedConnection);
  refresh();
  // A small screen must still have room for the title bar.
  resize(QSize(1280, 720).boundedTo(screen()->availableSize() - QSize(0, 32)));
}

// The panels refer to the session, which would otherwise go before them.
MainWindow::~MainWindow() {
  tabs_->disconnect(this);
  delete centralWidget();
}

void MainWindow::connect_tabs() {
  for (ChartPage* page : tabs_->chart_pages()) {
    connect(page, &ChartPage::export_requested, file_, &FileMenu::export_charts);
    connect(page, &ChartPage::copy_requested, file_, &FileMenu::copy_charts);
  }
  connect(&tabs_->findings(), &FindingsPage::fix_requested, this, [this](const Experiment& fixed) {
    if (session_.activity() != Activity::Idle) say("The fixed run starts when these have ended.");
    for (const Recipe& recipe : fixed.recipes) setup_->recipes().add(recipe);
    session_.start_next(fixed);
    tabs_->setCurrentIndex(0);
  });
  connect(setup_, &SetupPanel::described, &tabs_->data_page(), &DataPage::show_data);
  connect(setup_, &SetupPanel::settled, &tabs_->planner(), &PlannerPage::replan);
  connect(&tabs_->planner(), &PlannerPage::batch_requested, setup_, &SetupPanel::set_batch);
  const SweepPage& sweep = tabs_->sweep();
  connect(setup_, &SetupPanel::edited, &sweep, &SweepPage::forget_dry_run);
  connect(&sweep, &SweepPage::dry_run_requested, this,
          [this] { attempt([&] { session_.dry_run(experiment()); }); });
  connect(&sweep, &SweepPage::start_requested, this,
          [this] { attempt([&] { session_.sweep(experiment(), setup_->folder()); }); });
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
  connect(&tune, &TunePage::export_code_requested, file_, &FileMenu::export_code);
}

// They are one choice, offered in three places.
void MainWindow::connect_gpus() {
  const std::array boxes{&setup_->gpu(), &tabs_->compare().gpu(), &tabs_->sweep().gpu()};
  for (GpuBox* box : boxes) {
    connect(box, &GpuBox::chosen, this, [=] {
      for (GpuBox* other : boxes) {
        if (other != box) other->set_name(box->name());
      }
    });
  }
}

Experiment MainWindow::experiment() const {
  Experiment whole = setup_->experiment();
  whole.grid = tabs_->sweep().form().grid();
  whole.slurm = tabs_->sweep().slurm();
  return whole;
}

void MainWindow::set_experiment(const Experiment& experiment) {
  setup_->set_experiment(experiment);
  tabs_->sweep().form().set_grid(experiment.grid);
  tabs_->sweep().set_slurm(experiment.slurm);
}

Experiment MainWindow::planned_experiment() const {
  const std::optional<Lesson>& lesson = session_.runs().lesson;
  return lesson && !lesson->plans.empty() ? lesson->plans.front().experiment : setup_->experiment();
}

void MainWindow::start() {
  setup_->keep_choices();
  if (session_.runs().lesson) {
    Settings where;
    setup_->device().store(where);
    attempt([&] { session_.run_lesson(setup_->folder(), where); });
  } else {
    attempt([&] { session_.start(setup_->experiment(), setup_->folder(), setup_->earlier()); });
  }
}

void MainWindow::open(const QString& path, Earlier earlier) {
  if (QFileInfo(path).isFile()) {
    const Experiment opened = read_experiment(path.toStdString());
    // A control would quietly move a value that is out of range.
    model_of(with_optimizer_defaults(opened.settings));
    check_seeds(opened.settings.seed, opened.seeds);
    session_.close_lesson();
    set_experiment(opened);
    if (opened.grid != Grid{}) tabs_->open_tab("sweep");
  } else {
    show_results(open_job_folder(path.toStdString()), earlier);
  }
  note_recent(path);
}

void MainWindow::show_results(Results results, Earlier earlier) {
  QString tab = results.tuning ? "auto-tune" : results.sweep ? "sweep" : "";
  if (earlier == Earlier::Replace) {
    Experiment shown = results.experiment();
    // A lesson that is yet to run stays on the chosen machine.
    if (results.folder.empty() && setup_->device().machine().is_remote())
      setup_->device().store(shown.settings);
    set_experiment(shown);
    if (!results.folder.empty()) setup_->stay_offline();
  }
  if (const std::optional<Lesson>& lesson = results.lesson; lesson && earlier == Earlier::Replace) {
    tab = to_qt(lesson->tab);
    if (!lesson->plans.empty())
      tabs_->planner().ask(lesson->plans.front().experiment.settings.gpu,
                           lesson->plans.front().options.framework);
  }
  session_.show(std::move(results), earlier);
  tabs_->open_tab(tab.isEmpty() && !tabs_->shows_runs() ? "compare" : tab);
}

void MainWindow::open_lesson(Lesson lesson) {
  show_results({.lesson = std::move(lesson)}, Earlier::Replace);
}

void MainWindow::set_presenting(bool presenting) {
  if (std::exchange(is_presenting_, presenting) == presenting) return;
  QFont large = font();
  const double growth = std::clamp(screen()->size().height() / 560.0, 1.3, 1.9);
  large.setPixelSize(qRound(growth * QFontInfo(font()).pixelSize()));
  table_->set_brief(presenting);
  for (QWidget* part : std::initializer_list<QWidget*>{lesson_, tabs_, table_})
    part->setFont(presenting ? large : QFont());
  // The audience need not read the controls, which would no longer fit.
  for (QWidget* control : tabs_->findChildren<QWidget*>()) {
    if (control->inherits("QComboBox") || control->inherits("QCheckBox") ||
        control->inherits("QTabBar") || control->inherits("QAbstractSpinBox") ||
        control == &tabs_->sweep().form()) {
      QFont default_value = font();
      default_value.setPixelSize(QFontInfo(font()).pixelSize());
      control->setFont(presenting ? default_value : QFont());
    }
  }
  statusBar()->setVisible(!presenting);
  view_->show_presenting(presenting);
  refresh();
  if (presenting) default_geometry_ = geometry();
  // Without a window manager, as on some projectors, nobody else would resize it.
  if (presenting && !isMaximized()) setGeometry(screen()->geometry());
  setWindowState(windowState().setFlag(Qt::WindowFullScreen, presenting));
  if (!presenting && !isMaximized()) setGeometry(default_geometry_);
}

void MainWindow::restore_layout() {
  keeps_layout_ = true;
  restoreGeometry(preferences().value("geometry").toByteArray());
  view_->choose_appearance(preferences().value("appearance").toString());
  tabs_->open_tab(preferences().value("tab").toString());
  setup_->set_unfolded(preferences().value("advanced").toBool());
}

void MainWindow::ask_before_closing(const QString& place) {
  const bool is_stopping = session_.activity() == Activity::Stopping;
  const QString text =
      is_stopping
          ? "The job on %1 is still stopping, or its results are on their way. Open its folder "
            "later to get the rest."
          : "The job can go on without this window, on %1. Open its folder later to attach again.";
  auto* box = new QMessageBox(QMessageBox::Question, "Mantissa", text.arg(place),
                              QMessageBox::Cancel, this);
  box->setTextFormat(Qt::PlainText);
  box->setAttribute(Qt::WA_DeleteOnClose);
  QPushButton* keep =
      box->addButton(is_stopping ? "Close &now" : "&Keep training", QMessageBox::AcceptRole);
  QPushButton* stop = box->addButton(is_stopping ? "&Wait, then close" : "&Stop the job",
                                     QMessageBox::DestructiveRole);
  keep->setObjectName("keep_training");
  stop->setObjectName("stop_job");
  box->setDefaultButton(keep);
  connect(
      keep, &QPushButton::clicked, this,
      [this] {
        leaves_job_going_ = true;
        if (!session_.job_folder().empty()) note_recent(to_qt(session_.job_folder().string()));
        close();
      },
      Qt::QueuedConnection);
  connect(stop, &QPushButton::clicked, this, [this] {
    session_.stop();
    closes_when_idle_ = true;
    if (session_.activity() == Activity::Idle) QTimer::singleShot(0, this, &QWidget::close);
  });
  box->open();
}

void MainWindow::closeEvent(QCloseEvent* event) {
  if (const std::string place = session_.goes_on_at(); place.empty()) {
    session_.stop();
  } else if (!leaves_job_going_) {
    event->ignore();
    ask_before_closing(to_qt(place));
    return;
  }
  if (keeps_layout_) {
    if (!is_presenting_) preferences().setValue("geometry", saveGeometry());
    preferences().setValue("appearance", view_->appearance());
    preferences().setValue("tab", tabs_->tab_key());
    preferences().setValue("advanced", setup_->is_unfolded());
  }
  QMainWindow::closeEvent(event);
}

void MainWindow::keyPressEvent(QKeyEvent* event) {
  event->key() == Qt::Key_Escape ? set_presenting(false) : QMainWindow::keyPressEvent(event);
}

void MainWindow::attempt(const std::function<void()>& work) {
  try {
    work();
  } catch (const std::exception& error) {
    show_problem(this, to_qt(error.what()));
  }
}

void MainWindow::say(const QString& message) {
  statusBar()->showMessage(message, 8000);
}

void MainWindow::dragEnterEvent(QDragEnterEvent* event) {
  if (!local_paths(*event).empty()) event->accept();
}

void MainWindow::dropEvent(QDropEvent* event) {
  event->setDropAction(Qt::CopyAction);  // After a move, a file manager may delete its source.
  event->accept();
  attempt([&] {
    setup_->use_paths(local_paths(*event));
    tabs_->setCurrentWidget(&tabs_->data_page());
  });
}

void MainWindow::refresh() {
  const RunSet& runs = session_.runs();
  file_->refresh();
  lesson_->setVisible(runs.lesson.has_value());
  setup_->setVisible(!runs.lesson && !is_presenting_);
  live_->setVisible(!runs.lesson && !is_presenting_);
  table_->setVisible(tabs_->shows_runs());
  const QString folder =
      runs.size() == 0 ? "" : to_qt(runs.records().back().folder.parent_path().string());
  if (!folder.isEmpty() && session_.activity() != Activity::Idle && folder != noted_folder_)
    note_recent(noted_folder_ = folder);
  saved_in_->setText(folder.isEmpty() ? "" : "Saved in " + folder);
}

}  // namespace mantissa::ui
