// A sweep: what it varies, how long it will take, and its results.
#pragma once

#include <QComboBox>
#include <QLayout>
#include <QString>

#include <vector>

#include "ui/widgets/chart_page.hpp"

class QLabel;
class QPushButton;
class QStackedWidget;

namespace mantissa::ui {

class CardBox;
class GridForm;

class SweepPage final : public ChartPage {
  Q_OBJECT

 public:
  explicit SweepPage(Session& session);

  GridForm& form() { return *form_; }
  CardBox& card() { return *card_; }

  /// The experiment has changed, so its time must be found again.
  void forget_survey();

 Q_SIGNALS:
  void survey_requested();
  void start_requested();

 private:
  QLayout* make_view_controls();
  ChartOptions options() const override;
  void update_controls() override;

  QPushButton* start_;
  GridForm* form_;
  QLabel* outlook_;
  QStackedWidget* views_;
  QComboBox* across_ = nullptr;
  QComboBox* measure_ = nullptr;
  CardBox* card_;
  std::vector<Axis> axes_;
  QString surveyed_;
  bool awaits_survey_ = false;
};

}  // namespace mantissa::ui
