// What the window remembers from one day to the next.
#pragma once

#include <QSettings>
#include <QString>
#include <QStringList>

#include "core/remote/ssh.hpp"

namespace mantissa::ui {

QSettings preferences();

/// Folders of results, experiments and lessons, the latest first.
QStringList recent_paths();
void note_recent(const QString& path);

/// The machines that the user has added. Only their names are kept.
std::vector<remote::Machine> saved_machines();
void save_machine(const remote::Machine& machine);
void forget_machine(const std::string& host);

}  // namespace mantissa::ui
