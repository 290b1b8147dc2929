// The engine's UTF-8 as Qt's text.
#pragma once

#include <QString>

#include <string_view>

namespace mantissa::ui {

inline QString to_qt(std::string_view text) {
  return QString::fromUtf8(text.data(), static_cast<qsizetype>(text.size()));
}

inline QString capitalised(const QString& text) {
  return text.left(1).toUpper() + text.mid(1);
}

}  // namespace mantissa::ui
