// Asks the engine questions away from the window's thread, since starting a GPU, reading data and
// reaching another machine take seconds.
#pragma once

#include <QObject>
#include <QThreadPool>

#include "core/jobs/job_request.hpp"

namespace mantissa {
class Control;
}

namespace mantissa::ui {

class QueryRunner final : public QObject {
  Q_OBJECT

 public:
  QueryRunner();
  ~QueryRunner() override;

  /// Only the latest request is answered.
  void ask(const JobRequest& request);
  /// For the settings of saved runs: looking at those connects to no machine that they name.
  void ask_here(JobRequest request);
  void cancel();
  /// Whether any runner has a request that has not ended.
  static bool is_any_working();

 Q_SIGNALS:
  void progressed(const QString& stage);
  /// It may come several times, each with more.
  void answered(const mantissa::Answer& answer);
  void failed(const QString& reason);

 private:
  class Relay;

  std::shared_ptr<Control> latest_;
  QThreadPool thread_;
};

}  // namespace mantissa::ui
