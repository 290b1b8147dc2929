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

std::vector<remote::Machine> saved_machines() {
  const QVariantMap commands = preferences().value("machines").toMap();
  std::vector<remote::Machine> machines;
  for (auto entry = commands.begin(); entry != commands.end(); ++entry)
    machines.push_back({entry.key().toStdString(), entry.value().toString().toStdString()});
  return machines;
}

void save_machine(const remote::Machine& machine) {
  QVariantMap commands = preferences().value("machines").toMap();
  commands[to_qt(machine.host)] = to_qt(machine.command);
  preferences().setValue("machines", commands);
}

void forget_machine(const std::string& host) {
  QVariantMap commands = preferences().value("machines").toMap();
  commands.remove(to_qt(host));
  preferences().setValue("machines", commands);
}

}  // namespace mantissa::ui
