// Looks for devices and plans experiments away from the window's thread, since starting a GPU and
// checking it take seconds.
#pragma once

#include <QObject>
#include <QThreadPool>

#include "core/backend/loader.hpp"
#include "core/data/preview.hpp"
#include "core/planner/capacity_plan.hpp"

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
  void preview(const DataInfo& data);
  /// The next estimate reads the data again, though it has been read before.
  void forget_data() { reads_afresh_ = true; }
  void forget_requests() { ++latest_; }

 Q_SIGNALS:
  void found(const mantissa::GpuModule& gpus, const mantissa::DeviceInfo& cpu);
  void estimated(const mantissa::ui::Estimate& estimate);
  void reading(const QString& progress);
  /// Before an estimate. Empty if the data cannot be read.
  void described(const std::optional<mantissa::DataInfo>& data);
  void previewed(const mantissa::DataPreview& preview);
  void planned(const mantissa::CapacityPlan& plan);
  /// For a plan or a preview.
  void failed(const QString& reason);

 private:
  void read_data(int request, const Settings& settings);
  void answer(int request, const std::function<void()>& emit_signal);

  std::atomic<int> latest_ = 0;
  std::atomic<bool> reads_afresh_ = false;
  QThreadPool thread_;
};

}  // namespace mantissa::ui
