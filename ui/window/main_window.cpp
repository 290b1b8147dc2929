#include "ui/window/main_window.hpp"

#include <QApplication>
#include <QCloseEvent>
#include <QDir>
#include <QFileInfo>
#include <QHBoxLayout>
#include <QInputDialog>
#include <QMenuBar>
#include <QMessageBox>
#include <QMimeData>
#include <QPushButton>
#include <QScreen>

#include "core/base/text.hpp"
#include "ui/charts/caption.hpp"
#include "ui/controls/gpu_box.hpp"
#include "ui/controls/plain_text.hpp"
#include "ui/controls/preferences.hpp"
#include "ui/pages/compare_page.hpp"
#include "ui/pages/data_page.hpp"
#include "ui/pages/lesson_page.hpp"
#include "ui/pages/lessons_page.hpp"
#include "ui/pages/planner_page.hpp"
#include "ui/pages/sweep_page.hpp"
#include "ui/pages/tune_page.hpp"
#include "ui/pages/welcome_page.hpp"
#include "ui/setup/device_box.hpp"
#include "ui/setup/grid_form.hpp"
#include "ui/setup/model_box.hpp"
#include "ui/setup/recipe_list.hpp"
#include "ui/setup/setup_panel.hpp"
#include "ui/window/device_menu.hpp"
#include "ui/window/file_menu.hpp"
#include "ui/window/help_menu.hpp"
#include "ui/window/live_bar.hpp"
#include "ui/window/places.hpp"
#include "ui/window/run_commands.hpp"
#include "ui/window/run_list.hpp"
#include "ui/window/sidebar.hpp"
#include "ui/window/status_line.hpp"
#include "ui/window/top_bar.hpp"
#include "ui/window/view_menu.hpp"

namespace mantissa::ui {
namespace {

constexpr const char* run_again = "Run it again";

QStringList local_paths(const QDropEvent& event) {
  QStringList paths;
  for (const QUrl& url : event.mimeData()->urls()) {
    if (url.isLocalFile()) paths.push_back(QDir::cleanPath(url.toLocalFile()));
  }
  return paths;
}

}  // namespace

MainWindow::MainWindow() {
  install_appearance();
  setWindowTitle("Mantissa");
  setAcceptDrops(true);
  lay_out_parts();
  add_menus();
  connect_pages();
  connect_setup();
  connect_session();
  refresh();
  // A small screen must still have room for the title bar.
  resize(QSize(1366, 768).boundedTo(screen()->availableSize() - QSize(0, 32)));
}

// The parts refer to the session, which would otherwise go before them.
MainWindow::~MainWindow() {
  session_.disconnect();
  const QObjectList parts = findChildren<QObject*>(Qt::FindDirectChildrenOnly);
  for (QObject* part : parts) {
    if (qobject_cast<QDialog*>(part) != nullptr) delete part;
  }
  delete centralWidget();
  if (is_presenting_) set_magnification(1);
}

void MainWindow::lay_out_parts() {
  setup_ = new SetupPanel;
  places_ = new Places(model_, [this] { return setup_->experiment(); });
  commands_ = new RunCommands(session_, *this);
  file_ = new FileMenu(*this);
  view_ = new ViewMenu(*this);
  sidebar_ = new Sidebar(*places_, model_,
                         new LiveBar(state_, [this] { return setup_->recipes().custom(); }));
  top_bar_ = new TopBar(*places_, view_->setup_action(), commands_->all(), file_->exports());
  setCentralWidget(new QWidget);
  auto* row = new QHBoxLayout(centralWidget());
  auto* column = new QVBoxLayout;
  auto* page = new QHBoxLayout;
  row->setContentsMargins(usual_gap, 0, usual_gap, usual_gap);
  row->addWidget(sidebar_);
  row->addLayout(column, 1);
  column->setSpacing(tight_gap + 2);
  column->addWidget(top_bar_);
  column->addLayout(page, 1);
  page->setSpacing(usual_gap);
  page->addWidget(setup_);
  page->addWidget(places_, 1);
  top_bar_->findChild<QWidget*>("start")->setFocus();
}

void MainWindow::add_menus() {
  auto* menus = new QMenuBar;
  menus->setSizePolicy(QSizePolicy::Fixed, QSizePolicy::Fixed);
  menus->addMenu(file_);
  QMenu* run = menus->addMenu("&Run");
  run->addAction(&commands_->start());
  run->addActions(commands_->all().mid(0, commands_->all().size() - 1));
  run->addSection("The selected run");
  run->addActions(sidebar_->list().actions());
  menus->addMenu(view_);
  menus->addMenu(new DeviceMenu(*this));
  menus->addMenu(new HelpMenu(*this));
  status_ = new StatusLine(session_);
  auto* strip = new QWidget;
  auto* row = new QHBoxLayout(strip);
  row->setContentsMargins(tight_gap, 0, 0, 0);
  row->addWidget(menus, 0, Qt::AlignTop);
  row->addWidget(status_, 1);
  setMenuWidget(strip);
}

void MainWindow::connect_pages() {
  const auto attempting = [this](const auto& work) { return [=, this] { attempt(work); }; };
  for (ChartPage* page : places_->chart_pages()) {
    connect(page, &ChartPage::export_requested, file_, &FileMenu::export_charts);
    connect(page, &ChartPage::copy_requested, file_, &FileMenu::copy_charts);
  }
  connect(places_, &Places::changed, this, &MainWindow::refresh);
  connect(top_bar_, &TopBar::rename_requested, this, &MainWindow::ask_for_name);
  connect(&commands_->start(), &QAction::triggered, this, &MainWindow::start);
  connect(&state_, &ViewState::training_requested, this, &MainWindow::train_beside);
  connect(&state_, &ViewState::settings_requested, file_, &FileMenu::export_settings);

  const WelcomePage& welcome = places_->welcome();
  connect(&welcome, &WelcomePage::start_requested, this, &MainWindow::start);
  connect(&welcome, &WelcomePage::open_requested, this,
          [this](const QString& path) { library_.open_later(path); });
  connect(&welcome, &WelcomePage::model_requested, this, [this] {
    unfold_setup(true);
    setup_->model().choose_file();
  });
  connect(&places_->lessons(), &LessonsPage::lesson_requested, this,
          [this](const Lesson& lesson) { attempt([&] { library_.open_lesson(lesson); }); });
  connect(&places_->lessons(), &LessonsPage::file_requested, this,
          attempting([this] { library_.choose_lesson_file(); }));
  connect(&places_->slides(), &LessonPage::start_requested, this, &MainWindow::start);
  connect(&places_->slides(), &LessonPage::neighbour_requested, this,
          [this](int step) { attempt([&] { library_.open_neighbouring_lesson(step); }); });
  connect(&places_->sweep(), &SweepPage::dry_run_requested, this,
          attempting([this] { session_.dry_run(experiment()); }));
  connect(&places_->sweep(), &SweepPage::slurm_changed, this, &MainWindow::refresh);
  connect(&places_->tune(), &TunePage::export_code_requested, file_, &FileMenu::export_code);
  connect(&places_->tune(), &TunePage::use_requested, this, [this](const Recipe& recipe) {
    setup_->recipes().add(recipe);
    setup_->recipes().tick_only({"fp32", recipe.name});
    const std::vector<RunRecord>& trials = session_.runs().records();
    if (const auto chosen = std::ranges::find(trials, recipe, &RunRecord::recipe);
        chosen != trials.end())
      state_.select(session_.runs().number_of(*chosen));
    places_->open("compare");
    unfold_setup(true);
    say("It is ticked beside FP32. Press Start to train both at the set-up's length.");
  });
}

void MainWindow::connect_setup() {
  connect(setup_, &SetupPanel::described, &places_->data_page(), &DataPage::show_data);
  connect(setup_, &SetupPanel::settled, &places_->planner(), &PlannerPage::replan);
  connect(setup_, &SetupPanel::settled, this, &MainWindow::refresh);
  connect(&places_->planner(), &PlannerPage::batch_requested, setup_, &SetupPanel::set_batch);
  const auto tell_sweep = [this] {
    places_->sweep().set_shared(to_qt(counted(std::ssize(setup_->recipes().ticked()), "precision") +
                                      ", on " + counted(setup_->seeds(), "seed")));
  };
  connect(setup_, &SetupPanel::edited, this, tell_sweep);
  tell_sweep();
  // They are one choice, offered in several places.
  GpuBox* own = &setup_->gpu();
  GpuBox* of_sweep = &places_->sweep().gpu();
  connect(own, &GpuBox::chosen, this, [=, this] {
    of_sweep->set_name(own->name());
    state_.set_gpu(own->gpu());
  });
  connect(of_sweep, &GpuBox::chosen, this, [=] { own->set_name(of_sweep->name()); });
  connect(&places_->compare(), &ComparePage::gpu_chosen, own, &GpuBox::set_name);
}

void MainWindow::connect_session() {
  for (const auto problem : {&Session::refused, &Session::found_damage})
    connect(&session_, problem, this, [this](const QString& text) { show_problem(this, text); });
  connect(&session_, &Session::unsaved, this, [this](const QString& text) {
    show_problem(QApplication::activeWindow() != nullptr ? QApplication::activeWindow() : this,
                 text);
  });
  connect(&session_, &Session::refused, this, [this] {
    if (session_.activity() == Activity::Idle) unfold_setup(true);
  });
  connect(&session_, &Session::planned, this, &MainWindow::refresh);
  connect(&session_, &Session::changed, this, &MainWindow::refresh);
  connect(&session_, &Session::rearranged, this, [this] {
    if (const int run = awaited_run_.value_or(session_.runs().size());
        run < session_.runs().size()) {
      awaited_run_.reset();
      state_.select(run);
    }
  });
  // It is queued, so that the window stays open if the stop ends with a message.
  connect(
      &session_, &Session::activity_changed, this,
      [this] {
        if (session_.activity() != Activity::Idle) return;
        awaited_run_.reset();
        if (std::exchange(closes_when_idle_, false) && findChild<QMessageBox*>() == nullptr)
          close();
      },
      Qt::QueuedConnection);
}

Experiment MainWindow::experiment() const {
  Experiment whole = setup_->experiment();
  whole.grid = places_->sweep().form().grid();
  whole.slurm = places_->sweep().slurm();
  return whole;
}

void MainWindow::set_experiment(const Experiment& experiment) {
  setup_->set_experiment(experiment);
  places_->sweep().form().set_grid(experiment.grid);
  places_->sweep().set_slurm(experiment.slurm);
}

QString MainWindow::experiment_name() const {
  const RunSet& runs = session_.runs();
  if (!session_.name().empty()) return as_line(to_qt(session_.name()));
  if (runs.lesson) return as_line(to_qt(runs.lesson->title));
  const QString name =
      as_line(to_qt(model_on_data(runs.size() > 0 ? runs[0].settings : setup_->subject())));
  return runs.sweep ? "Sweep of " + name : runs.tuning ? "Auto-tune of " + name : name;
}

void MainWindow::ask_for_name() {
  auto* dialog = new QInputDialog(this);
  dialog->setAttribute(Qt::WA_DeleteOnClose);
  dialog->setWindowTitle("Name this experiment");
  dialog->setLabelText("The name appears among the recent experiments, and on a report.");
  dialog->setTextValue(experiment_name());
  connect(dialog, &QInputDialog::textValueSelected, this, [this](const QString& name) {
    session_.set_name(name.trimmed().left(RunSet::max_name_length).toStdString());
  });
  dialog->open();
}

void MainWindow::unfold_setup(bool unfolds) {
  is_unfolded_ = unfolds;
  refresh();
}

QString MainWindow::start_text() const {
  const QString& page = places_->page().key;
  const std::optional<Lesson>& lesson = session_.runs().lesson;
  if (page == "slides") return lesson && !lesson->conclusion.empty() ? run_again : "Run the lesson";
  if (page == "sweep")
    return places_->sweep().slurm().shards > 0 ? "Submit to Slurm" : "Start the sweep";
  return page == "auto-tune" ? "Start auto-tune" : page == "lessons" ? "" : "Start";
}

void MainWindow::start() {
  const Places::Page& page = places_->page();
  setup_->keep_choices();
  const bool closes_runs = session_.runs().size() > 0 && page.place == Place::Search;
  try {
    if (page.key == "slides") {
      Settings where;
      setup_->device().store(where);
      session_.run_lesson(setup_->folder(), where);
    } else if (page.key == "sweep") {
      session_.sweep(experiment(), setup_->folder());
    } else if (page.key == "auto-tune") {
      const TunePage& tune = places_->tune();
      session_.tune(tune.trials_of(setup_->experiment()), tune.tune_options(), setup_->folder());
    } else {
      session_.start(setup_->experiment(), setup_->folder(), setup_->earlier());
      if (page.key != "samples" && page.key != "quality" && page.key != "formats")
        places_->open("compare");
    }
    unfold_setup(false);
    places_->page().widget->setFocus();
    if (closes_runs) say("This is a new experiment. File → Open recent has the earlier runs.");
  } catch (const std::exception& error) {
    unfold_setup(true);
    show_problem(this, to_qt(error.what()));
  }
}

void MainWindow::train_beside(const Experiment& experiment) {
  if (session_.activity() != Activity::Idle) say("It starts when these runs have ended.");
  if (session_.activity() == Activity::Idle) awaited_run_ = session_.runs().size();
  for (const Recipe& recipe : experiment.recipes) setup_->recipes().add(recipe);
  session_.start_next(experiment);
  places_->open("compare");
  unfold_setup(false);
}

void MainWindow::set_presenting(bool presenting) {
  if (std::exchange(is_presenting_, presenting) == presenting) return;
  // As far as leaves the room of a small window, in which everything fits.
  const QSize room = screen()->size();
  set_magnification(
      presenting ? std::clamp(std::min(room.width() / 1000.0, room.height() / 570.0), 1.0, 1.9)
                 : 1);
  view_->show_presenting(presenting);
  unfold_setup(false);
  say(presenting ? "Page Down and Page Up turn the slides. Esc ends presentation mode." : "");
  places_->page().widget->setFocus();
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
    library_.remember_as_last();
  }
  QMainWindow::closeEvent(event);
}

void MainWindow::keyPressEvent(QKeyEvent* event) {
  const bool turns_slides = event->key() == Qt::Key_PageDown || event->key() == Qt::Key_PageUp;
  if (event->key() == Qt::Key_Escape) {
    set_presenting(false);
  } else if (turns_slides && is_presenting_ && session_.runs().lesson) {
    places_->open("slides");  // A fix on a slide leads to the charts, and a clicker leads back.
  } else {
    QMainWindow::keyPressEvent(event);
  }
}

void MainWindow::attempt(const std::function<void()>& work) {
  try {
    work();
  } catch (const std::exception& error) {
    show_problem(this, to_qt(error.what()));
  }
}

void MainWindow::say(const QString& message) {
  status_->say(message);
}

void MainWindow::dragEnterEvent(QDragEnterEvent* event) {
  if (!local_paths(*event).empty()) event->accept();
}

void MainWindow::dropEvent(QDropEvent* event) {
  event->setDropAction(Qt::CopyAction);  // After a move, a file manager may delete its source.
  event->accept();
  attempt([&] {
    setup_->use_paths(local_paths(*event));
    places_->open("data");
    unfold_setup(true);
  });
}

void MainWindow::refresh() {
  const Place place = places_->page().place;
  const bool has_setup = place != Place::Learn;
  file_->refresh();
  commands_->set_start_text(start_text());
  // A clicker's "start the show" button sends F5, which must not throw a lesson's slides away.
  commands_->start().setShortcut(start_text() == run_again ? QKeySequence() : Qt::Key_F5);
  view_->setup_action().setEnabled(has_setup);
  view_->setup_action().setChecked(is_unfolded_);
  setup_->setVisible(has_setup && is_unfolded_);
  // The planner is about the set-up, whatever runs are open.
  const QString subject = as_line(to_qt(model_on_data(setup_->subject())));
  const bool is_of_runs = has_setup ? place != Place::Plan : places_->page().key == "slides";
  const QString name = is_of_runs  ? experiment_name()
                       : has_setup ? subject
                                   : "Learn mixed precision";
  QStringList summary = has_setup ? setup_->summary() : QStringList();
  // These pages have their own values for those settings.
  if (place == Place::Search)
    summary = summary.filter(QRegularExpression(places_->page().key == "sweep"
                                                    ? "^(?!batch )(?!.* px$)"
                                                    : "^(?!.* (steps|epochs|seeds)$)"));
  if (has_setup && !name.endsWith(subject)) summary.prepend(subject);
  top_bar_->describe(name, summary, has_setup && is_of_runs);
  setWindowTitle(experiment_name() + " – Mantissa");
}

}  // namespace mantissa::ui
