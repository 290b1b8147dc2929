#include "ui/session/query_runner.hpp"

#include "core/remote/engine.hpp"
#include "ui/session/qt_text.hpp"

namespace mantissa::ui {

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
  thread_.start([this, request, control = latest_] {
    Relay relay(*this, control);
    try {
      if (!control->is_stopped()) perform(request, *control, relay);
    } catch (const std::exception& error) {
      relay.declined(error.what());
    }
  });
}

void QueryRunner::ask_here(JobRequest request) {
  Settings& settings = request.experiment.settings;
  if (!settings.remote.empty()) settings.device = Settings{}.device;
  settings.remote.clear();
  settings.remote_command.clear();
  ask(request);
}

void QueryRunner::cancel() {
  if (latest_) latest_->stop();
}

}  // namespace mantissa::ui
