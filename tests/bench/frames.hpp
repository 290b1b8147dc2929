// Times the turns of the window's event loop.
#pragma once

#include <QActionGroup>
#include <QApplication>
#include <QElapsedTimer>
#include <QThread>
#include <fmt/core.h>

#include <functional>

#include "ui/window/main_window.hpp"
#include "ui/window/places.hpp"

namespace mantissa::ui {

/// The act counts as a frame, and so does each turn until the window has been quiet for a while.
inline void watch(std::string_view what, const std::function<void()>& act,
                  const std::function<bool()>& is_done = {}) {
  constexpr qint64 quiet_ms = 600;
  QElapsedTimer frame;
  frame.start();
  act();
  qint64 longest = frame.elapsed();
  for (QElapsedTimer quiet = frame; quiet.elapsed() < quiet_ms; QThread::msleep(1)) {
    frame.restart();
    QApplication::processEvents();
    longest = std::max(longest, frame.elapsed());
    if (frame.elapsed() > 2 || (is_done && !is_done())) quiet.restart();
  }
  fmt::print("{}: longest frame {} ms\n", what, longest);
  (void)std::fflush(stdout);
}

inline void pick(const MainWindow& window, const char* group, int index) {
  window.findChild<QActionGroup*>(group)->actions().at(index)->trigger();
}

inline void visit_pages(MainWindow& window) {
  for (const Places::Page& page : window.places().pages()) {
    if (Places::offers(page))
      watch("the page " + page.key.toStdString(), [&] { window.places().open(page.key); });
  }
}

}  // namespace mantissa::ui
