// Runs the window's tests with no display. Any warning from Qt fails the test that caused it.
#include <QApplication>
#include <gtest/gtest.h>

#include "tests/support/helpers.hpp"

int main(int argc, char** argv) try {
  const mantissa::test::TempFolder home;
  qputenv("XDG_DATA_HOME", home.path().c_str());
  qputenv("XDG_CONFIG_HOME", home.path().c_str());
  qputenv("XDG_RUNTIME_DIR", home.path().c_str());
  qputenv("QT_QPA_PLATFORM", "offscreen");
  qunsetenv("QT_QPA_PLATFORMTHEME");
  ::testing::InitGoogleTest(&argc, argv);
  const QApplication application(argc, argv);
  qInstallMessageHandler([](QtMsgType type, const QMessageLogContext&, const QString& message) {
    // The offscreen platform has no window manager, and says so.
    if (type == QtDebugMsg || message.startsWith("This plugin does not support")) return;
    ADD_FAILURE() << "Qt warns: " << message.toStdString();
  });
  return RUN_ALL_TESTS();
} catch (const std::exception& error) {
  qFatal("%s", error.what());
}
