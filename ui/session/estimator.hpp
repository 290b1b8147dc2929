// Looks for devices and plans experiments away from the window's thread, since starting a card and
// checking it take seconds.
#pragma once

#include <QObject>
#include <QThreadPool>

#include "core/backend/loader.hpp"
#include "core/run/settings.hpp"

namespace mantissa::ui {

struct Estimate {
  QString text;
  bool is_refusal = false;
};

class Estimator final : public QObject {
  Q_OBJECT

 public:
  Estimator();
  ~Estimator() override;

  void find_devices();
  /// Only the latest request is answered.
  void estimate(const Experiment& experiment);
  void forget_requests() { ++latest_; }

 Q_SIGNALS:
  void found(const mantissa::Cards& cards, const mantissa::DeviceInfo& cpu);
  void estimated(const mantissa::ui::Estimate& estimate);

 private:
  std::atomic<int> latest_ = 0;
  QThreadPool thread_;
};

}  // namespace mantissa::ui
