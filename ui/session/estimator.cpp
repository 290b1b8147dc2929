#include "ui/session/estimator.hpp"

#include <QLocale>

#include "core/base/text.hpp"
#include "core/planner/planner.hpp"
#include "core/runs/device_choice.hpp"
#include "core/train/setup.hpp"
#include "ui/session/qt_text.hpp"

namespace mantissa::ui {
namespace {

QString describe(const Experiment& experiment) {
  const auto [backend, note] = open_device(experiment.settings);
  const Setup setup = plan_experiment(experiment, *backend, {.afresh = false});
  const Index free = backend->free_bytes();
  const std::optional<GpuMemory> gpu = backend->gpu_memory();
  std::string text =
      "Needs " + bytes_text(setup.total_bytes()) + " of " + bytes_text(free) + " free";
  if (gpu) text += " on " + backend->info().name;
  text += setup.fits_at_once(free) ? "." : ", so the runs train one after another.";
  if (gpu) text += " The CUDA context and other programs take " + bytes_text(gpu->context) + ".";
  for (const std::string& remark : {note, setup.weights_note}) {
    if (!remark.empty()) text += "\n" + remark;
  }
  if (experiment.seeds > 1)
    text += "\nIts " + std::to_string(experiment.seeds) + " seeds train one after another.";
  const qlonglong weights = setup.compiled.front().model.trained_values();
  return QLocale(QLocale::English).toString(weights) + " weights.\n" + to_qt(text);
}

}  // namespace

Estimator::Estimator() {
  thread_.setMaxThreadCount(1);
}

Estimator::~Estimator() {
  forget_requests();
  thread_.clear();
  thread_.waitForDone();
}

void Estimator::find_devices() {
  thread_.start([this] {
    try {
      QMetaObject::invokeMethod(
          this, [this, gpus = find_gpus(), cpu = open_cpu(1)->info()] { Q_EMIT found(gpus, cpu); });
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): an estimate will report it
    }
  });
}

void Estimator::estimate(const Experiment& experiment) {
  thread_.start([this, experiment, request = ++latest_] {
    if (request != latest_) return;
    Estimate result;
    try {
      read_data(request, experiment.settings);
      result = {describe(experiment)};
    } catch (const NoRoom& error) {
      result = {to_qt(error.what()), true, error.batch};
    } catch (const std::exception& error) {
      result = {to_qt(error.what()), true};
    }
    answer(request, [=, this] { Q_EMIT estimated(result); });
  });
}

void Estimator::read_data(int request, const Settings& settings) {
  const auto watch = [&](const std::string& progress) {
    answer(request, [=, this] { Q_EMIT reading(to_qt(progress)); });
    return request == latest_;
  };
  try {
    const DataInfo data =
        describe_data(data_request_for(settings), {reads_afresh_.exchange(false), watch});
    answer(request, [=, this] { Q_EMIT described(data); });
  } catch (const std::exception&) {
    answer(request, [this] { Q_EMIT described(std::nullopt); });
    throw;
  }
}

void Estimator::preview(const DataInfo& data) {
  thread_.start([=, this, request = ++latest_] {
    try {
      answer(request, [this, made = preview_of(data, [&] { return request == latest_; })] {
        Q_EMIT previewed(made);
      });
    } catch (const std::exception& error) {
      answer(request, [this, reason = to_qt(error.what())] { Q_EMIT failed(reason); });
    }
  });
}

void Estimator::plan(const Experiment& experiment, const PlanOptions& options) {
  thread_.start([=, this, request = ++latest_] {
    if (request != latest_) return;
    try {
      Planner planner(experiment, options);
      CapacityPlan made = planner.plan();
      answer(request, [=, this] { Q_EMIT planned(made); });
      planner.add_curves(made, [&] { return request == latest_; });
      answer(request, [=, this] { Q_EMIT planned(made); });
    } catch (const std::exception& error) {
      answer(request, [this, reason = to_qt(error.what())] { Q_EMIT failed(reason); });
    }
  });
}

void Estimator::answer(int request, const std::function<void()>& emit_signal) {
  QMetaObject::invokeMethod(this, [=, this] {
    if (request == latest_) emit_signal();
  });
}

}  // namespace mantissa::ui
