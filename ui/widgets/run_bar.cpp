#include "ui/widgets/run_bar.hpp"

#include <QAction>
#include <QHBoxLayout>
#include <QProgressBar>
#include <QToolButton>

#include "ui/session/session.hpp"
#include "ui/widgets/plain_text.hpp"

namespace mantissa::ui {

RunBar::RunBar(Session& session, QAction* last, QWidget* parent)
    : QWidget(parent), session_(session), progress_(new QProgressBar) {
  auto* row = new QHBoxLayout(this);
  row->setContentsMargins(0, 0, 0, 0);
  start_ = add_command("start", "&Start", Qt::Key_F5, "Train one run for each chosen precision");
  pause_ = add_command("pause", "&Pause", Qt::Key_F6, "Hold the training; pauses are not timed");
  step_ = add_command("step", "Step &once", Qt::Key_F8, "Pause, and train one more step");
  step_->setIconText("▶❚ Step");
  stop_ = add_command("stop", "S&top", Qt::Key_F7, "End the runs here, and save what they have");
  resume_ = add_command("resume", "&Resume", Qt::Key_F9,
                        "Take stopped or killed runs on from their checkpoints");
  connect(resume_, &QAction::triggered, &session, &Session::resume);
  start_->setIconText("▶ Start");
  stop_->setIconText("■ Stop");
  progress_->setObjectName("progress");
  progress_->setAccessibleName("Progress");
  row->addWidget(progress_, 1);
  add_button(last);

  connect(start_, &QAction::triggered, this, &RunBar::start_requested);
  connect(pause_, &QAction::triggered, this,
          [this] { session_.set_paused(session_.activity() != Activity::Paused); });
  connect(step_, &QAction::triggered, &session, &Session::step_once);
  connect(&session, &Session::rearranged, this, &RunBar::refresh);
  connect(stop_, &QAction::triggered, &session, &Session::stop);
  connect(&session, &Session::activity_changed, this, &RunBar::refresh);
  refresh();
}

QAction* RunBar::add_command(const QString& name, const QString& text, const QKeySequence& shortcut,
                             const QString& tooltip) {
  auto* action = new QAction(text, this);
  action->setObjectName(name);
  action->setShortcut(shortcut);
  action->setToolTip(QString("%1 (%2)").arg(tooltip, shortcut.toString()));
  add_button(action);
  return action;
}

void RunBar::add_button(QAction* action) {
  auto* button = new QToolButton;
  button->setObjectName(action->objectName());
  button->setDefaultAction(action);
  button->setMinimumSize(fontMetrics().horizontalAdvance("▶ Resume") + 24,
                         fontMetrics().height() + 14);
  layout()->addWidget(button);
}

void RunBar::refresh() {
  const Activity activity = session_.activity();
  const Progress& progress = session_.progress();
  const bool paused = activity == Activity::Paused;
  const bool going = activity != Activity::Idle && activity != Activity::Stopping;
  start_->setEnabled(activity == Activity::Idle);
  pause_->setEnabled(going);
  step_->setEnabled(session_.live_runs().size() > 0);
  stop_->setEnabled(going);
  resume_->setEnabled(session_.can_resume());
  findChild<QToolButton*>(resume_->objectName())->setVisible(resume_->isEnabled());
  pause_->setText(paused ? "&Resume" : "&Pause");
  pause_->setIconText(paused ? "▶ Resume" : "❚❚ Pause");

  progress_->setRange(0, static_cast<int>(std::max<Index>(1, progress.steps_total)));
  progress_->setValue(static_cast<int>(progress.steps_done));
  QString text = to_qt(to_text(progress));
  if (activity == Activity::Preparing && text.isEmpty()) text = "loading the data…";
  if (activity == Activity::Stopping)
    text = progress.steps_total > 0 || text.isEmpty() ? "saving…" : "stopping; " + text;
  if (paused && progress.steps_total > 0) text = "paused at step %v";
  if (activity == Activity::Idle) {
    text = progress.steps_total == 0 ? "ready"
           : progress.steps_done == progress.steps_total && !session_.can_resume()
               ? "done"
               : "stopped at step %v";
  }
  if (session_.is_following()) text = "following the training of another process";
  progress_->setFormat(text);
}

}  // namespace mantissa::ui
