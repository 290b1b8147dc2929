// Tries another loss scale on a histogram of gradients. It changes no run.
#pragma once

#include <QWidget>

#include "ui/charts/run_charts.hpp"

class QLabel;
class QSlider;

namespace mantissa::ui {

class ScaleSlider final : public QWidget {
  Q_OBJECT

 public:
  ScaleSlider();

  /// Empty while it has the run's own.
  std::optional<int> tried() const { return tried_; }
  void forget() { tried_.reset(); }
  void follow(const RunSet& runs, const ChartOptions& options);

 Q_SIGNALS:
  void moved();

 private:
  QSlider* slider_;
  QLabel* text_;
  QWidget* back_;
  std::optional<int> tried_;
};

}  // namespace mantissa::ui
