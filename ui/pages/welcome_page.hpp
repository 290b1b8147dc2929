// What stands beside the set-up while nothing is open: ways to begin, and recent experiments.
#pragma once

#include <QWidget>

class QLabel;

namespace mantissa::ui {

class WelcomePage final : public QWidget {
  Q_OBJECT

 public:
  WelcomePage();

 Q_SIGNALS:
  void start_requested();
  void model_requested();
  void page_requested(const QString& key);
  void open_requested(const QString& path);

 protected:
  void showEvent(QShowEvent* event) override;

 private:
  QLabel* recent_heading_;
  QWidget* recent_;
};

}  // namespace mantissa::ui
