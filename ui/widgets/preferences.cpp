#include "ui/widgets/preferences.hpp"

#include <QDir>
#include <QFileInfo>

#include "core/base/machine.hpp"
#include "ui/session/qt_text.hpp"

namespace mantissa::ui {

QSettings preferences() {
  return {to_qt(config_folder().empty() ? "" : (config_folder() / "window.ini").string()),
          QSettings::IniFormat};
}

QStringList recent_paths() {
  return preferences().value("recent").toStringList();
}

void note_recent(const QString& path) {
  constexpr int most = 10;
  const QString full = QDir::cleanPath(QFileInfo(path).absoluteFilePath());
  QStringList paths = recent_paths();
  if (paths.value(0) == full) return;
  paths.removeAll(full);
  paths.push_front(full);
  preferences().setValue("recent", paths.mid(0, most));
}

}  // namespace mantissa::ui
