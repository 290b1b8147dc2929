// What the window remembers from one day to the next.
#pragma once

#include <QSettings>
#include <QString>
#include <QStringList>

namespace mantissa::ui {

QSettings preferences();

/// Folders of results, experiments and lessons, the latest first.
QStringList recent_paths();
void note_recent(const QString& path);

}  // namespace mantissa::ui
