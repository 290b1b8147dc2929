#include "ui/window/status_line.hpp"

#include <QHBoxLayout>
#include <QLabel>
#include <QProgressBar>

#include "ui/controls/plain_text.hpp"
#include "ui/session/session.hpp"

namespace mantissa::ui {

StatusLine::StatusLine(const Session& session)
    : session_(session), text_(muted_label("status", Type::Small)), progress_(new QProgressBar) {
  text_->setAlignment(Qt::AlignRight | Qt::AlignVCenter);
  progress_->setObjectName("progress");
  progress_->setAccessibleName("Progress");
  progress_->setFixedSize(em(11), 7);
  auto* row = new QHBoxLayout(this);
  row->setContentsMargins(0, 0, wide_gap, 0);
  row->addWidget(text_, 1);
  row->addWidget(progress_);
  message_timer_.setSingleShot(true);
  connect(&message_timer_, &QTimer::timeout, this, &StatusLine::refresh);
  connect(&session, &Session::rearranged, this, &StatusLine::refresh);
  connect(&session, &Session::activity_changed, this, &StatusLine::refresh);
  refresh();
}

void StatusLine::say(const QString& message) {
  message_ = message;
  message_timer_.start(
      message.isEmpty() ? 0
                        : 4000 + 120 * static_cast<int>(std::min<qsizetype>(100, message.size())));
  refresh();
}

QString StatusLine::progress_text() const {
  const Progress& progress = session_.progress();
  QString text = to_qt(to_text(progress));
  if (session_.is_following()) return "following the training of another process";
  switch (session_.activity()) {
    case Activity::Idle: break;
    case Activity::Preparing: return text.isEmpty() ? "loading the data…" : text;
    case Activity::Training: return text;
    case Activity::Paused:
      return progress.steps_total > 0 ? QString("paused at step %1").arg(progress.steps_done)
                                      : text;
    case Activity::Stopping:
      return progress.steps_total > 0 || text.isEmpty() ? "saving…" : "stopping; " + text;
  }
  if (session_.runs().size() == 0) return {};
  return (session_.can_resume() ? "Unfinished, and saved in " : "Saved in ") +
         to_qt(session_.runs().folder().filename().string());
}

void StatusLine::refresh() {
  const Progress& progress = session_.progress();
  const bool has_message = message_timer_.isActive() && !message_.isEmpty();
  text_->setText(capitalised(has_message ? message_ : progress_text()));
  text_->setToolTip(
      session_.runs().size() == 0 ? "" : as_tooltip(to_qt(session_.runs().folder().string())));
  progress_->setVisible(session_.activity() != Activity::Idle);
  progress_->setRange(0, static_cast<int>(std::max<Index>(1, progress.steps_total)));
  progress_->setValue(static_cast<int>(progress.steps_done));
}

}  // namespace mantissa::ui
