// What the window shows and commands: the runs, and the training that adds to them.
#pragma once

#include <QObject>
#include <QTimer>
#include <memory>

#include "core/train/observer.hpp"
#include "ui/session/run_set.hpp"

namespace mantissa::ui {

class Worker;

enum class Activity : std::uint8_t { Idle, Preparing, Training, Paused, Stopping };

/// Whether new runs replace those on the charts, which stay on disk either way.
enum class Earlier : std::uint8_t { Replace, Keep };

class Session : public QObject {
  Q_OBJECT

 public:
  explicit Session(QObject* parent = nullptr);
  ~Session() override;

  const RunSet& runs() const { return runs_; }
  Activity activity() const;
  const Progress& progress() const { return progress_; }

  /// With an empty `folder`, runs go beside those that they join, or else to a dated folder.
  void start(const Experiment& experiment, std::filesystem::path folder, Earlier earlier);
  void set_paused(bool paused);
  void stop();

  // These three do nothing during training.
  void show(std::vector<RunRecord> runs, Earlier earlier);
  void remove(int run);
  void clear();

  void set_hidden(int run, bool hidden);

  static std::filesystem::path default_parent_folder();

 Q_SIGNALS:
  /// Runs have come or gone. `changed` follows.
  void rearranged();
  void changed();
  void activity_changed();
  /// Nothing was trained, for the reason given.
  void refused(const QString& message);

 private:
  void collect();
  void announce_rearranged();

  RunSet runs_;
  Progress progress_;
  std::unique_ptr<Worker> worker_;
  QTimer timer_;
  Earlier earlier_ = Earlier::Replace;
  std::optional<int> first_new_run_;  ///< Set once the worker has made its runs.
};

}  // namespace mantissa::ui
