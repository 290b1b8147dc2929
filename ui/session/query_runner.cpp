#include "ui/session/query_runner.hpp"

#include <atomic>

#include "core/remote/engine.hpp"
#include "ui/session/qt_text.hpp"

namespace mantissa::ui {
namespace {

std::atomic<int>& open_requests() {
  static std::atomic<int> count;
  return count;
}

}  // namespace

/// Takes one request's events to the window's thread.
class QueryRunner::Relay final : public Observer {
 public:
  Relay(QueryRunner& runner, std::shared_ptr<Control> control)
      : runner_(runner), control_(std::move(control)) {}

  void progressed(const Progress& progress) override {
    if (!progress.stage.empty()) post(&QueryRunner::progressed, to_qt(progress.stage));
  }
  void answered(const Answer& answer) override { post(&QueryRunner::answered, answer); }
  void declined(const std::string& reason) override { post(&QueryRunner::failed, to_qt(reason)); }

 private:
  template <class Value>
  void post(void (QueryRunner::*signal)(const Value&), const Value& value) {
    QMetaObject::invokeMethod(&runner_, [=, &runner = runner_, control = control_] {
      if (!control->is_stopped()) Q_EMIT(runner.*signal)(value);
    });
  }

  QueryRunner& runner_;
  std::shared_ptr<Control> control_;
};

QueryRunner::QueryRunner() {
  thread_.setMaxThreadCount(1);
}

QueryRunner::~QueryRunner() {
  cancel();
  thread_.waitForDone();
}

void QueryRunner::ask(const JobRequest& request) {
  cancel();
  latest_ = std::make_shared<Control>();
  ++open_requests();
  thread_.start([this, request, control = latest_] {
    Relay relay(*this, control);
    try {
      if (!control->is_stopped()) perform(request, *control, relay);
    } catch (const std::exception& error) {
      relay.declined(error.what());
    }
    --open_requests();
  });
}

void QueryRunner::ask_here(JobRequest request) {
  Settings& settings = request.experiment.settings;
  if (!settings.remote.empty()) settings.device = Settings{}.device;
  settings.remote.clear();
  settings.remote_command.clear();
  ask(request);
}

bool QueryRunner::is_any_working() {
  return open_requests() > 0;
}

void QueryRunner::cancel() {
  if (latest_) latest_->stop();
}

}  // namespace mantissa::ui
