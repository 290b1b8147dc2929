// Looks for devices and plans experiments away from the window's thread, since starting a card and
// checking it take seconds.
#pragma once

#include <QObject>
#include <QThreadPool>

#include "core/backend/loader.hpp"
#include "core/plan/plan.hpp"

namespace mantissa::ui {

struct Estimate {
  QString text;
  bool is_refusal = false;
  Index fitting_batch = 0;  ///< If it was refused for want of memory.
};

class Estimator final : public QObject {
  Q_OBJECT

 public:
  Estimator();
  ~Estimator() override;

  void find_devices();
  /// Only the latest request is answered.
  void estimate(const Experiment& experiment);
  /// It is answered at once without its curves, and then again with them.
  void plan(const Experiment& experiment, const PlanOptions& options);
  void forget_requests() { ++latest_; }

 Q_SIGNALS:
  void found(const mantissa::Cards& cards, const mantissa::DeviceInfo& cpu);
  void estimated(const mantissa::ui::Estimate& estimate);
  void planned(const mantissa::Plan& plan);
  void not_planned(const QString& reason);

 private:
  void answer(int request, const std::function<void()>& emit_signal);

  std::atomic<int> latest_ = 0;
  QThreadPool thread_;
};

}  // namespace mantissa::ui
