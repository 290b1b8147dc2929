#include "ui/widgets/lesson_panel.hpp"

#include <QFrame>
#include <QHBoxLayout>
#include <QLabel>
#include <QPalette>
#include <QPushButton>
#include <QScreen>
#include <QScrollArea>
#include <QScrollBar>
#include <QString>
#include <QTimer>
#include <QVBoxLayout>

#include <optional>
#include <string>

#include "ui/session/session.hpp"
#include "ui/widgets/plain_text.hpp"

namespace mantissa::ui {
namespace {

QString paragraph(const QString& lead, const std::string& text) {
  if (text.empty()) return {};
  return "<p>" + (lead.isEmpty() ? "" : "<b>" + lead + "</b> ") + to_qt(text).toHtmlEscaped() +
         "</p>";
}

}  // namespace

LessonPanel::LessonPanel(Session& session)
    : session_(session),
      scroll_(new QScrollArea),
      text_(plain_label("lesson_text", this)),
      conclusion_(plain_label("lesson_conclusion", this)),
      start_(make_button("lesson_start", "▶ Run the lesson",
                         "Train its runs, and draw the conclusion from their results.")),
      close_(make_button(
          "lesson_close", "Close",
          "Back to the settings, which are now the lesson's. Its runs stay on the charts.")) {
  auto* content = new QWidget;
  auto* texts = new QVBoxLayout(content);
  texts->setContentsMargins(0, 0, 6, 0);
  for (QLabel* label : {text_, conclusion_}) {
    label->setTextFormat(Qt::RichText);
    texts->addWidget(label);
  }
  texts->addStretch();
  conclusion_->setBackgroundRole(QPalette::Base);
  conclusion_->setAutoFillBackground(true);
  conclusion_->setMargin(8);
  scroll_->setWidget(content);
  scroll_->setWidgetResizable(true);
  scroll_->setFrameShape(QFrame::NoFrame);
  scroll_->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
  auto* buttons = new QHBoxLayout;
  buttons->addWidget(start_, 1);
  buttons->addWidget(close_);
  auto* column = new QVBoxLayout(this);
  column->setContentsMargins(0, 0, 0, 0);
  column->addWidget(scroll_, 1);
  column->addLayout(buttons);
  connect(start_, &QPushButton::clicked, this, &LessonPanel::start_requested);
  connect(close_, &QPushButton::clicked, &session, &Session::close_lesson);
  connect(&session, &Session::rearranged, this, &LessonPanel::refresh);
  connect(&session, &Session::activity_changed, this, &LessonPanel::refresh);
  connect(&session, &Session::concluded, this, [this] {
    refresh();
    // Once the layout has made room for it.
    QTimer::singleShot(100, this,
                       [this] { scroll_->verticalScrollBar()->setValue(conclusion_->y()); });
  });
  fit_width();
}

void LessonPanel::changeEvent(QEvent* event) {
  QWidget::changeEvent(event);
  if (event->type() == QEvent::FontChange) fit_width();
}

void LessonPanel::fit_width() {
  setFixedWidth(std::min(22 * fontMetrics().height(), screen()->size().width() * 27 / 100));
}

void LessonPanel::refresh() {
  const std::optional<Lesson>& lesson = session_.runs().lesson;
  if (!lesson) return;
  text_->setText(
      "<h3>" + to_qt(lesson->title).toHtmlEscaped() + "</h3><p><i>" +
      to_qt(lesson->question).toHtmlEscaped() + "</i></p>" + paragraph("", lesson->explanation) +
      paragraph("Set-up:", lesson->set_up) + paragraph("Look:", lesson->look_at) +
      paragraph("",
                lesson->conclusion.empty() ? "On two cores it takes " + lesson->takes + "." : ""));
  QString conclusion;
  for (const std::string& text : lesson->conclusion)
    conclusion += paragraph(conclusion.isEmpty() ? "Conclusion." : "", text);
  conclusion_->setText(conclusion);
  conclusion_->setVisible(!conclusion.isEmpty());
  for (QPushButton* button : {start_, close_})
    button->setEnabled(session_.activity() == Activity::Idle);
}

}  // namespace mantissa::ui
