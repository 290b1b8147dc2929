#include "ui/pages/slides.hpp"

#include <QRegularExpression>
#include <fmt/core.h>

#include "core/base/error.hpp"
#include "ui/charts/figure_options.hpp"
#include "ui/session/qt_text.hpp"

namespace mantissa::ui {
namespace {

/// `show` may name a tab and a plan, beside the options of a figure.
Slide slide_showing(OptionTexts show, const Lesson& lesson) {
  static const std::map<std::string, std::string> charts_of_tabs{
      {"compare", "all"},
      {"quality", "quality"},
      {"numerics", "heatmap,histogram"},
      {"sweep", "sweep"},
      {"planner", "memory_by_batch,batch_by_resolution"}};
  if (show.empty()) show = lesson.show;
  const auto take = [&](const char* key, const std::string& otherwise) {
    const auto entry = show.extract(key);
    return entry.empty() ? otherwise : entry.mapped();
  };
  Slide slide{.tab = take("tab", show.contains("chart") ? "compare" : lesson.tab),
              .plan = take("plan", lesson.plans.empty() ? "" : lesson.plans.front().name)};
  if (const auto charts = charts_of_tabs.find(slide.tab); charts != charts_of_tabs.end()) {
    show.try_emplace("chart", charts->second);
    slide.tab.clear();
  }
  slide.figure = std::move(show);
  return slide;
}

/// The point is the headline, and the numbers that lead to it come below.
void set_texts(Slide& slide, QString paragraph, bool has_point) {
  // A line must not break between a number and its unit.
  paragraph.replace(QRegularExpression(R"((?<=\d) (?=[KMG]iB\b|ms\b))"), QChar(QChar::Nbsp));
  slide.headline = paragraph;
  if (!has_point) return;
  const QString shown = to_qt(Lesson::shown);
  qsizetype start = paragraph.lastIndexOf(to_qt(Lesson::not_shown));
  const bool holds = start < 0;
  if (holds) start = (" " + paragraph).lastIndexOf(" " + shown);
  if (start < 0) return;
  slide.body = paragraph.left(start).trimmed();
  slide.headline = capitalised(paragraph.mid(start + (holds ? shown.size() : 0)));
}

}  // namespace

std::vector<Slide> slides_of(const Lesson& lesson) {
  std::vector<Slide> slides{slide_showing({}, lesson)};
  slides.front().headline = to_qt(lesson.question);
  slides.front().body = to_qt(lesson.explanation);
  if (!lesson.set_up.empty()) slides.front().footnote = "Set-up: " + to_qt(lesson.set_up);
  for (std::size_t part = 0; part < lesson.conclusion.size(); ++part) {
    const Index number = part < lesson.concluded.size() ? lesson.concluded[part] : -1;
    const Lesson::Statement* statement = number >= 0 && number < std::ssize(lesson.statements)
                                             ? &lesson.statements[number]
                                             : nullptr;
    set_texts(slides.emplace_back(
                  slide_showing(statement != nullptr ? statement->show : OptionTexts(), lesson)),
              to_qt(lesson.conclusion[part]), statement == nullptr || !statement->point.empty());
  }
  if (!lesson.look_at.empty() && slides.size() > 1)
    slides.back().footnote = "Explore: " + to_qt(lesson.look_at);
  return slides;
}

bool was_changed_live(const Lesson& lesson, std::span<const RunRecord> runs) {
  return std::ranges::any_of(runs, [&](const RunRecord& run) {
    return run.changes.size() > lesson.sweep.experiment.changes.size();
  });
}

void check_slides(const Lesson& lesson) {
  std::vector<OptionTexts> all{lesson.show};
  for (const Lesson::Statement& statement : lesson.statements) all.push_back(statement.show);
  try {
    for (const OptionTexts& show : all) {
      const Slide slide = slide_showing(show, lesson);
      request_from(slide.figure, {});
      if (!slide.tab.empty() && std::ranges::count(Lesson::tabs, slide.tab) == 0)
        throw InputError(fmt::format("There is no tab \"{}\".", slide.tab));
      if (!slide.plan.empty() &&
          std::ranges::count(lesson.plans, slide.plan, &Lesson::Question::name) == 0)
        throw InputError(fmt::format("It has no plan \"{}\".", slide.plan));
    }
  } catch (const InputError& error) {
    throw InputError(fmt::format(
        R"(The lesson "{}" has a mistake in a "show". {} Correct its file; docs/teaching.md has an example.)",
        lesson.title, error.what()));
  }
}

}  // namespace mantissa::ui
