#include "ui/controls/preferences.hpp"

#include <QDir>
#include <QFileInfo>

#include "core/base/machine.hpp"
#include "ui/session/qt_text.hpp"

namespace mantissa::ui {

QSettings preferences() {
  return {to_qt(config_folder().empty() ? "" : (config_folder() / "window.ini").string()),
          QSettings::IniFormat};
}

std::vector<Recent> recent_experiments() {
  const QVariantMap notes = preferences().value("recent_notes").toMap();
  std::vector<Recent> all;
  for (const QString& path : preferences().value("recent").toStringList()) {
    const QStringList note = notes.value(path).toStringList();
    all.push_back({path, note.value(0, QFileInfo(path).fileName()), note.value(1)});
  }
  return all;
}

void note_recent(const QString& path, const QString& name, const QString& result) {
  constexpr int most = 10;
  const QString full = QDir::cleanPath(QFileInfo(path).absoluteFilePath());
  QStringList paths{full};
  QVariantMap notes;
  for (const Recent& recent : recent_experiments()) {
    if (paths.size() == most && recent.path != full) continue;
    if (recent.path != full) paths << recent.path;
    notes[recent.path] = QStringList{recent.name, recent.result};
  }
  if (!name.isEmpty()) notes[full] = QStringList{name, result};
  QSettings file = preferences();
  file.setValue("recent", paths);
  file.setValue("recent_notes", notes);
}

QString kept_lesson_folder(const std::string& lesson) {
  const QString folder = preferences().value("lessons").toMap().value(to_qt(lesson)).toString();
  return QFileInfo(folder).isDir() ? folder : "";
}

void keep_lesson_folder(const std::string& lesson, const QString& folder) {
  QVariantMap folders = preferences().value("lessons").toMap();
  folders[to_qt(lesson)] = QFileInfo(folder).absoluteFilePath();
  preferences().setValue("lessons", folders);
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
