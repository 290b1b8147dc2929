// What the window remembers from one day to the next.
#pragma once

#include <QSettings>
#include <QString>
#include <QStringList>

#include "core/remote/ssh.hpp"

namespace mantissa::ui {

QSettings preferences();

/// A folder of results, or an experiment file.
struct Recent {
  QString path, name, result;
};

/// The latest first.
std::vector<Recent> recent_experiments();
/// Without a name, it keeps the one that it had, or else gets its file's.
void note_recent(const QString& path, const QString& name = {}, const QString& result = {});

/// Where a lesson last ran to its conclusion. Empty if it has not, or if that folder has gone.
QString kept_lesson_folder(const std::string& lesson);
void keep_lesson_folder(const std::string& lesson, const QString& folder);

/// The machines that the user has added. Only their names are kept.
std::vector<remote::Machine> saved_machines();
void save_machine(const remote::Machine& machine);
void forget_machine(const std::string& host);

}  // namespace mantissa::ui
