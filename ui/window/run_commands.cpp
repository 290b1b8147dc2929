#include "ui/window/run_commands.hpp"

#include <QWidget>

#include "ui/controls/icons.hpp"
#include "ui/session/session.hpp"

namespace mantissa::ui {

RunCommands::RunCommands(Session& session, QWidget& window)
    : QObject(&window),
      session_(session),
      start_(add("start", "play", "&Start", Qt::Key_F5, "Train what this page is for")),
      pause_(add("pause", "pause", "&Pause", Qt::Key_F6,
                 "Hold the training, or let it go on; pauses are not timed")),
      step_(add("step", "step", "Step &once", Qt::Key_F8, "Pause, and train one more step")),
      stop_(add("stop", "stop", "S&top", Qt::Key_F7, "End the runs here, and save what they have")),
      resume_(add("resume", "step", "&Resume", Qt::Key_F9,
                  "Resume stopped or killed runs from their checkpoints")) {
  window.addActions(all());
  start_->setIcon(line_icon("play", QPalette::Base));
  start_->setIconVisibleInMenu(false);
  connect(pause_, &QAction::triggered, this, [this] { session_.set_paused(!is_paused_); });
  connect(step_, &QAction::triggered, &session, &Session::step_once);
  connect(stop_, &QAction::triggered, &session, &Session::stop);
  connect(resume_, &QAction::triggered, &session, &Session::resume);
  connect(&session, &Session::rearranged, this, &RunCommands::refresh);
  connect(&session, &Session::activity_changed, this, &RunCommands::refresh);
  refresh();
}

QAction* RunCommands::add(const QString& name, const char* icon, const QString& text,
                          const QKeySequence& shortcut, const QString& tooltip) {
  auto* action = new QAction(line_icon(icon), text, this);
  action->setObjectName(name);
  action->setShortcut(shortcut);
  action->setToolTip(QString("%1 (%2)").arg(tooltip, shortcut.toString()));
  return action;
}

void RunCommands::set_start_text(const QString& text) {
  can_start_ = !text.isEmpty();
  if (can_start_) start_->setText("&" + text);
  start_->setEnabled(can_start_ && session_.activity() == Activity::Idle);
}

void RunCommands::refresh() {
  const Activity activity = session_.activity();
  const bool is_going = activity != Activity::Idle && activity != Activity::Stopping;
  start_->setEnabled(can_start_ && activity == Activity::Idle);
  pause_->setEnabled(is_going && !session_.is_in_slurm());
  step_->setEnabled(session_.live_runs().size() > 0);
  stop_->setEnabled(is_going);
  resume_->setEnabled(session_.can_resume());
  if (std::exchange(is_paused_, activity == Activity::Paused) == (activity == Activity::Paused))
    return;
  pause_->setText(is_paused_ ? "&Go on" : "&Pause");
  pause_->setIcon(line_icon(is_paused_ ? "play" : "pause"));
}

}  // namespace mantissa::ui
