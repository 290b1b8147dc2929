#include "app/screenshot.hpp"

#include <QApplication>
#include <QTimer>

#include <iostream>

#include "core/base/error.hpp"
#include "core/base/files.hpp"
#include "core/base/text.hpp"
#include "ui/charts/chart_export.hpp"
#include "ui/session/query_runner.hpp"

namespace mantissa {

int run_until_screenshot(ui::MainWindow& window, const std::filesystem::path& file) {
  const ui::Session& session = window.session();
  QTimer timer;
  std::string refusal;
  QObject::disconnect(&session, &ui::Session::refused, &window, nullptr);
  QObject::connect(&session, &ui::Session::refused, &timer,
                   [&](const QString& message) { refusal = message.toStdString(); });
  QObject::disconnect(&session, &ui::Session::found_damage, &window, nullptr);
  QObject::connect(&session, &ui::Session::found_damage, &timer, [](const QString& message) {
    std::cerr << "mantissa: " << printable(message.toStdString()) << '\n';
  });

  // The charts and the estimate follow the runs with a delay.
  constexpr int settling_ticks = 10;
  int idle_ticks = 0;
  QObject::connect(&timer, &QTimer::timeout, [&] {
    const bool is_idle =
        session.activity() == ui::Activity::Idle && !ui::QueryRunner::is_any_working();
    idle_ticks = is_idle ? idle_ticks + 1 : 0;
    if (idle_ticks == settling_ticks) QApplication::exit(0);
  });
  timer.start(100);
  if (const int status = QApplication::exec(); status != 0) return status;
  if (!refusal.empty()) throw InputError(refusal);

  write_file(file, ui::to_png(window.grab().toImage()).toStdString());
  const auto& runs = session.runs().records();
  const auto failed = std::find_if(runs.begin(), runs.end(), [](const RunRecord& run) {
    return run.summary.status == Status::Failed;
  });
  if (failed == runs.end()) return 0;
  throw std::runtime_error(failed->recipe.name + " failed. " + failed->summary.reason);
}

}  // namespace mantissa
