// Users' text in widgets. It stays text, where Qt would guess that it is HTML.
#pragma once

#include <QString>
#include <string_view>

class QLabel;
class QWidget;

namespace mantissa::ui {

inline QString to_qt(std::string_view text) {
  return QString::fromUtf8(text.data(), static_cast<qsizetype>(text.size()));
}

/// Expands a typed `~`, as a shell would.
QString with_home(const QString& path);

/// Also makes a long tooltip wrap.
QString as_tooltip(const QString& text);

/// A label that wraps, and whose text can be copied.
QLabel* plain_label(const QString& name, QWidget* parent);
void show_as_error(QLabel& label, bool is_error);

/// Returns at once; the box stays until it is dismissed.
void show_problem(QWidget* parent, const QString& message);

}  // namespace mantissa::ui
