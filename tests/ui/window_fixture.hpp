// A real window, with the means to click and type in it.
#pragma once

#include <QAbstractItemModelTester>
#include <QActionGroup>
#include <QComboBox>
#include <QLabel>
#include <QMessageBox>
#include <QTableView>
#include <QTest>

#include "tests/support/helpers.hpp"
#include "ui/charts/chart_view.hpp"
#include "ui/setup/setup_panel.hpp"
#include "ui/window/main_window.hpp"
#include "ui/window/places.hpp"

namespace mantissa::test {

using namespace ui;

[[nodiscard]] inline bool eventually(const std::function<bool()>& holds) {
  return QTest::qWaitFor(holds, 60'000);
}

class Window : public ::testing::Test {
 protected:
  Window() {
    window->setup().set_experiment(small_experiment("cnn", {"fp32", "fp16"}));
    window->setup().set_folder(folder.path());
    window->resize(1280, 720);
    window->show();
    EXPECT_TRUE(QTest::qWaitForWindowExposed(window.get()));
    new QAbstractItemModelTester(find<QTableView>("runs").model(),
                                 QAbstractItemModelTester::FailureReportingMode::Warning,
                                 window.get());
  }

  template <class Widget = QWidget>
  Widget& find(const char* name, const QWidget* within = nullptr) const {
    auto* widget = (within != nullptr ? within : window.get())->findChild<Widget*>(name);
    if (widget == nullptr) throw std::runtime_error(std::string("there is no ") + name);
    return *widget;
  }

  static void click(QWidget& widget) {
    QTest::mouseClick(&widget, Qt::LeftButton, {}, {8, widget.height() / 2});
  }
  void click(const char* name) const {
    EXPECT_TRUE(find(name).isEnabled()) << name;
    click(find(name));
  }

  static void type(QWidget& widget, const QString& text) {
    QTest::keyClick(&widget, Qt::Key_A, Qt::ControlModifier);
    QTest::keyClicks(&widget, text);
  }

  void choose(const char* name, int index) const {
    auto& box = find<QComboBox>(name);
    QTest::keyClick(&box, Qt::Key_Home);
    for (int step = 0; step < index; ++step) QTest::keyClick(&box, Qt::Key_Down);
    EXPECT_EQ(box.currentIndex(), index) << name;
  }

  /// One of a group in a chart's menu.
  void pick(const char* group, int index) const {
    find<QActionGroup>(group).actions().at(index)->trigger();
    QTest::qWait(1);
  }

  /// By its place's button, and then by its own.
  void open_page(const std::string& key) const {
    const std::vector<Places::Page>& pages = window->places().pages();
    const auto page = std::ranges::find(pages, key.c_str(), &Places::Page::key);
    ASSERT_NE(page, pages.end()) << key;
    click(
        (std::string("place_") + all_places.at(static_cast<std::size_t>(page->place)).key).c_str());
    click(("page_" + key).c_str());
    EXPECT_EQ(page_key(), key);
    QTest::qWait(20);
  }

  std::string page_key() const { return window->places().page().key.toStdString(); }
  std::string text_of(const char* label) const { return find<QLabel>(label).text().toStdString(); }
  void open(const fs::path& path, Earlier earlier = Earlier::Replace) const {
    window->library().open(path.c_str(), earlier);
  }
  void show(Results results) const {
    window->library().show_results(std::move(results), Earlier::Replace);
    QTest::qWait(20);
  }

  bool is_idle() const { return window->session().activity() == Activity::Idle; }

  void train_to_the_end() const {
    click("start");
    ASSERT_TRUE(eventually([&] { return is_idle(); }));
    QTest::qWait(20);
  }

  void start_endless() const {
    type(find("length"), "10000000");
    click("start");
    ASSERT_TRUE(eventually([&] { return runs().size() == 2 && runs()[1].steps.size() > 3; }));
  }

  const RunSet& runs() const { return window->session().runs(); }
  const Figure& figure(const char* name) const { return find<ChartView>(name).figure(); }
  const Panel& panel(const char* name) const { return figure(name).layout().panels.at(0); }

  std::string cell(int row, int column) const {
    return find<QTableView>("runs").model()->index(row, column).data().toString().toStdString();
  }

  std::string dismiss_problem() const {
    auto* box = window->findChild<QMessageBox*>();
    if (box == nullptr) return "no problem is shown";
    const std::string text = box->text().toStdString();
    delete box;
    return text;
  }

  TempFolder folder;
  std::unique_ptr<MainWindow> window = std::make_unique<MainWindow>();
};

}  // namespace mantissa::test
