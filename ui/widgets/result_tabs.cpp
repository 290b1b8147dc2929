#include "ui/widgets/result_tabs.hpp"

#include <QTabBar>

#include "ui/widgets/charts_panel.hpp"
#include "ui/widgets/data_page.hpp"
#include "ui/widgets/findings_page.hpp"
#include "ui/widgets/formats_page.hpp"
#include "ui/widgets/numerics_page.hpp"
#include "ui/widgets/planner_page.hpp"
#include "ui/widgets/quality_page.hpp"
#include "ui/widgets/samples_view.hpp"
#include "ui/widgets/sweep_page.hpp"
#include "ui/widgets/tune_page.hpp"

namespace mantissa::ui {

ResultTabs::ResultTabs(Session& session, std::function<Experiment()> experiment)
    : compare_(new ChartsPanel(session)),
      findings_(new FindingsPage(session)),
      tune_(new TunePage(session)),
      sweep_(new SweepPage(session)),
      planner_(new PlannerPage(session, std::move(experiment))),
      data_(new DataPage) {
  setObjectName("tabs");
  setDocumentMode(true);
  auto* numerics = new NumericsPage(session);
  auto* quality = new QualityPage(session);
  chart_pages_ = {compare_, quality, numerics, tune_, sweep_, planner_};
  addTab(compare_, "&Compare");
  addTab(new SamplesView(session), "&Samples");
  addTab(quality, "&Quality");
  addTab(findings_, "F&indings");
  addTab(numerics, "N&umerics");
  addTab(tune_, "Auto-&tune");
  addTab(sweep_, "S&weep");
  addTab(data_, "Data");
  addTab(planner_, "&Planner");
  addTab(new FormatsPage, "F&ormats");

  for (int tab = 0; tab < count(); ++tab)
    tabBar()->setTabData(tab, tabText(tab).remove('&').toLower());
  connect(findings_, &FindingsPage::warnings_counted, this, [this](int warnings) {
    const QString text = warnings == 0 ? "F&indings" : QString("⚠ F&indings (%1)").arg(warnings);
    if (text != tabText(indexOf(findings_))) setTabText(indexOf(findings_), text);
  });
  connect(findings_, &FindingsPage::look_requested, this, [=, this](int run) {
    numerics->show_run(run);
    setCurrentWidget(numerics);
  });
}

void ResultTabs::open_tab(const QString& key) {
  for (int tab = 0; tab < count(); ++tab) {
    if (tabBar()->tabData(tab) == key) setCurrentIndex(tab);
  }
}

QString ResultTabs::tab_key() const {
  return tabBar()->tabData(currentIndex()).toString();
}

ExportRequest ResultTabs::as_shown() const {
  const auto* page = qobject_cast<ChartPage*>(currentWidget());
  return (page != nullptr ? page : compare_)->as_shown();
}

}  // namespace mantissa::ui
