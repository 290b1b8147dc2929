// The five places, and the pages that each of them has.
#pragma once

#include <QStackedWidget>

#include <array>
#include <functional>

#include "ui/charts/chart_export.hpp"

namespace mantissa::ui {

class ChartPage;
class ComparePage;
class DataPage;
class LessonPage;
class LessonsPage;
class PlannerPage;
class RunModel;
class SweepPage;
class TunePage;
class ViewState;
class WelcomePage;

enum class Place : std::uint8_t { Train, Diagnose, Search, Plan, Learn };

struct PlaceInfo {
  const char *key, *title, *purpose;
};

inline constexpr std::array all_places{
    PlaceInfo{"train", "Train", "Compare precisions by loss, memory and speed"},
    PlaceInfo{"diagnose", "Diagnose", "Find out why a precision fails, and fix it"},
    PlaceInfo{"search", "Search", "Sweep over settings, or let auto-tune choose a recipe"},
    PlaceInfo{"plan", "Plan", "See what fits on a GPU, and how fast it would train"},
    PlaceInfo{"learn", "Learn", "Lessons, and the formats as a picture"}};

class Places final : public QStackedWidget {
  Q_OBJECT

 public:
  struct Page {
    Place place;
    QString key, title;
    QWidget* widget;
    std::function<bool()> is_offered;  ///< Always, if it is empty.
    std::function<void()> prepare;     ///< For a widget that serves several pages.
  };

  /// `experiment` gives the one of the set-up.
  Places(RunModel& model, std::function<Experiment()> experiment);

  WelcomePage& welcome() { return *welcome_; }
  ComparePage& compare() { return *compare_; }
  DataPage& data_page() { return *data_; }
  SweepPage& sweep() { return *sweep_; }
  TunePage& tune() { return *tune_; }
  PlannerPage& planner() { return *planner_; }
  LessonsPage& lessons() { return *lessons_; }
  LessonPage& slides() { return *slides_; }
  std::vector<ChartPage*> chart_pages() const;

  const std::vector<Page>& pages() const { return pages_; }
  const Page& page() const { return pages_[current_]; }
  static bool offers(const Page& page) { return !page.is_offered || page.is_offered(); }
  /// If there is no such page now, it opens the first of that place. An unknown key does nothing.
  void open(const QString& key);
  /// At the page that was last open there.
  void open(Place place);

  /// The charts of the open page, or if it has none, the three that compare.
  ExportRequest as_shown() const;

 Q_SIGNALS:
  /// Another page is open, or others are offered.
  void changed();

 private:
  void add_pages(RunModel& model);

  WelcomePage* welcome_;
  ComparePage* compare_;
  DataPage* data_;
  SweepPage* sweep_;
  TunePage* tune_;
  PlannerPage* planner_;
  LessonsPage* lessons_;
  LessonPage* slides_;
  std::vector<Page> pages_;
  std::size_t current_ = 0;
  std::array<QString, all_places.size()> last_open_;
};

}  // namespace mantissa::ui
