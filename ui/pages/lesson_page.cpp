#include "ui/pages/lesson_page.hpp"

#include <QKeyEvent>
#include <QLabel>
#include <QPushButton>
#include <QScrollArea>
#include <QShortcut>
#include <QToolButton>
#include <QVBoxLayout>

#include "core/base/error.hpp"
#include "ui/charts/figure_options.hpp"
#include "ui/controls/plain_text.hpp"
#include "ui/pages/findings_page.hpp"
#include "ui/pages/formats_page.hpp"
#include "ui/pages/samples_view.hpp"
#include "ui/pages/scale_slider.hpp"

namespace mantissa::ui {

LessonPage::LessonPage(ViewState& state)
    : ChartPage(state, "slide_"),
      title_(muted_label("slide_number", Type::Body)),
      headline_(styled_label("slide_headline", Type::Title)),
      body_(styled_label("slide_body", Type::Lead)),
      footnote_(muted_label("slide_footnote", Type::Body)),
      previous_(icon_button("previous_slide", "left", "Previous slide (Page Up)")),
      next_(make_button("next_slide", "",
                        "Page Down does the same. Ctrl+Page Down skips to the next lesson.")),
      figures_(new QHBoxLayout),
      scale_(new ScaleSlider) {
  setAccessibleName("Slide. The arrow keys turn it");
  setFocusPolicy(Qt::StrongFocus);
  auto* column = new QVBoxLayout(this);
  column->setContentsMargins({});
  column->setSpacing(tight_gap);
  column->addLayout(make_header());
  column->addWidget(body_);
  column->addSpacing(tight_gap);
  column->addLayout(figures_, 1);
  column->addWidget(scale_);
  column->addWidget(footnote_);
  figures_->setSpacing(usual_gap);
  // After a drag of the slider, the arrow keys should still turn the slides.
  scale_->findChild<QWidget*>("scale")->setFocusPolicy(Qt::TabFocus);
  connect(scale_, &ScaleSlider::moved, this, &LessonPage::refresh);
  connect(&state, &ViewState::selection_changed, this, &LessonPage::schedule_refresh);
  connect(&session(), &Session::concluded, this, &LessonPage::schedule_refresh);
  connect(&query_, &QueryRunner::answered, this, [this](const Answer& answer) {
    if (answer.plan) session().set_plan(answer.plan);
    refresh();
  });
  connect(&query_, &QueryRunner::failed, this,
          [this](const QString& reason) { show_problem(this, reason); });
}

QLayout* LessonPage::make_header() {
  connect(previous_, &QToolButton::clicked, this, &LessonPage::go_back);
  connect(next_, &QPushButton::clicked, this, &LessonPage::advance);
  for (const auto& [key, step] : {std::pair(Qt::Key_PageUp, -1), {Qt::Key_PageDown, 1}}) {
    connect(new QShortcut(key, this), &QShortcut::activated, this,
            step < 0 ? &LessonPage::go_back : &LessonPage::advance);
    connect(new QShortcut(Qt::CTRL | key, this), &QShortcut::activated, this,
            [this, step = step] { Q_EMIT neighbour_requested(step); });
  }
  auto* navigation = new QHBoxLayout;
  navigation->addWidget(title_, 1);
  navigation->addWidget(previous_);
  navigation->addWidget(next_);
  auto* header = new QVBoxLayout;
  header->setSpacing(0);
  header->addLayout(navigation);
  header->addWidget(headline_);
  return header;
}

void LessonPage::show_slide(int number) {
  number_ = std::max(0, number);
  scale_->forget();
  reset_zoom();
  refresh();
}

void LessonPage::advance() {
  const std::optional<Lesson>& lesson = runs().lesson;
  if (!lesson) return;
  if (number_ < std::ssize(lesson->conclusion)) {
    show_slide(number_ + 1);
  } else if (session().activity() == Activity::Idle) {
    if (lesson->conclusion.empty() && session().can_resume()) {
      session().resume();
    } else if (lesson->conclusion.empty()) {
      Q_EMIT start_requested();
    } else {
      Q_EMIT neighbour_requested(1);
    }
  }
}

void LessonPage::go_back() {
  if (number_ > 0) {
    show_slide(number_ - 1);
  } else if (session().activity() == Activity::Idle) {
    Q_EMIT neighbour_requested(-1);
  }
}

// These are no shortcuts, because a chart or a slider that has the focus needs them.
void LessonPage::keyPressEvent(QKeyEvent* event) {
  const int key = hasFocus() ? event->key() : 0;
  if (key == Qt::Key_Right || key == Qt::Key_Down || key == Qt::Key_Space) {
    advance();
  } else if (key == Qt::Key_Left || key == Qt::Key_Up) {
    go_back();
  } else {
    ChartPage::keyPressEvent(event);
  }
}

// The planner's page may have replaced the plan meanwhile.
void LessonPage::showEvent(QShowEvent* event) {
  planned_.clear();
  ChartPage::showEvent(event);
}

ExportRequest LessonPage::request() const {
  ExportRequest wanted;
  // While the lesson trains, the run or the layer that a slide names may not be there yet.
  const RunSet none;
  for (const RunSet* among : {&none, &runs()}) {
    try {
      wanted = request_from(slide_.figure, *among);
    } catch (const InputError&) {
      break;
    }
  }
  if (wanted.options.run == no_run) wanted.options.run = state().selected();
  if (scale_->tried()) wanted.options.scale_exponent = scale_->tried();
  return wanted;
}

void LessonPage::update_controls() {
  const std::optional<Lesson>& lesson = runs().lesson;
  if (!lesson) return;
  if (std::exchange(lesson_name_, lesson->name) != lesson->name) planned_.clear();
  const std::vector<Slide> slides = slides_of(*lesson);
  number_ = std::min(number_, static_cast<int>(slides.size()) - 1);
  slide_ = slides[number_];
  headline_->setText(slide_.headline);
  // A paragraph with no point of its own is too long for the largest type.
  set_type(*headline_, slide_.headline.size() > 130 ? Type::Heading : Type::Title);
  body_->setText(slide_.body);
  footnote_->setText(number_ > 0 && was_changed_live(*lesson, runs().records())
                         ? "You changed a run while it trained, so this is not the lesson's own "
                           "result. Choose the lesson under Lessons to get back any earlier "
                           "results, or run it again."
                         : slide_.footnote);
  for (QLabel* label : {body_, footnote_}) offer(label, !label->text().isEmpty());
  show_navigation(*lesson, static_cast<int>(slides.size()));
  show_figure();
  ask_for_plan(*lesson);
}

QString LessonPage::status_text(const Lesson& lesson) const {
  if (session().activity() != Activity::Idle)
    return "The other slides follow when the runs have ended.";
  if (session().can_resume())
    return "It was stopped. Resume it, or choose it under Lessons to see any kept results.";
  return "Its conclusion comes from real runs. On two cores they take " + to_qt(lesson.takes) + ".";
}

void LessonPage::show_navigation(const Lesson& lesson, int count) {
  const bool is_idle = session().activity() == Activity::Idle;
  title_->setText(count > 1 ? QString("Slide %1 of %2").arg(number_ + 1).arg(count)
                            : status_text(lesson));
  previous_->setEnabled(number_ > 0 || is_idle);
  next_->setText(count == 1 && is_idle ? (session().can_resume() ? "Resume" : "Run it")
                 : number_ + 1 < count || count == 1 ? "Next"
                                                     : "Next lesson");
  next_->setEnabled(number_ + 1 < count || is_idle);
}

QWidget* LessonPage::make_tab() {
  if (slide_.tab == "samples") return new SamplesView(session());
  if (slide_.tab == "findings")
    return scrolling(new FindingsPage(state(), FindingsPage::Use::Slide));
  auto* formats = new FormatsPage(state(), "slide_formats_");
  for (const auto request : {&ChartPage::export_requested, &ChartPage::copy_requested})
    connect(formats, request, this, request);
  return scrolling(formats);
}

void LessonPage::show_figure() {
  const ExportRequest wanted = request();
  const std::vector<ChartId> charts = slide_.tab.empty() ? wanted.charts : std::vector<ChartId>();
  for (int place = 0; const ChartId kind : charts) {
    if (figures_->indexOf(card(kind)) != place) figures_->insertWidget(place, card(kind), 1);
    ++place;
  }
  offer_only(charts);
  if (!slide_.tab.empty() && !tabs_.contains(slide_.tab)) {
    QWidget* tab = make_tab();
    tab->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Ignored);
    tab->setMinimumHeight(em(14));
    figures_->addWidget(tabs_[slide_.tab] = tab, 1);
  }
  for (const auto& [key, tab] : tabs_) offer(tab, key == slide_.tab);
  offer(scale_, std::ranges::any_of(charts, [](ChartId kind) {
          return kind->key == "histogram" || kind->key == "ranges";
        }));
  scale_->follow(runs(), wanted.options);
}

void LessonPage::ask_for_plan(const Lesson& lesson) {
  const std::vector<ChartId> charts = request().charts;
  if (!slide_.tab.empty() || charts.front()->subject != Chart::Subject::Capacity ||
      planned_ == slide_.plan + " ")
    return;
  planned_ = slide_.plan + " ";
  session().set_plan(std::nullopt);
  const auto found = std::ranges::find(lesson.plans, slide_.plan, &Lesson::Question::name);
  query_.ask_here(found == lesson.plans.end() ? JobRequest{JobKind::Plan, lesson.sweep.experiment}
                                              : JobRequest{.kind = JobKind::Plan,
                                                           .experiment = found->experiment,
                                                           .plan = found->options});
}

}  // namespace mantissa::ui
