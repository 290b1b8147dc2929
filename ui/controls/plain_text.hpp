// Labels and buttons. Users' text in them stays text, where Qt would guess that it is HTML.
#pragma once

#include <QSize>
#include <QStringList>

#include "ui/controls/appearance.hpp"
#include "ui/session/qt_text.hpp"

class QComboBox;
class QLabel;
class QPushButton;
class QScrollArea;
class QToolButton;
class QWidget;

namespace mantissa::ui {

/// Expands a typed `~`, as a shell would.
QString with_home(const QString& path);

/// Also makes a long tooltip wrap.
QString as_tooltip(const QString& text);

/// A label that wraps, and whose text can be copied.
QLabel* plain_label(const QString& name, QWidget* parent);
QLabel* styled_label(const QString& name, Type type, const QString& text = {});
QLabel* muted_label(const QString& name, Type type, const QString& text = {});
void show_as_error(QLabel& label, bool is_error);

QPushButton* make_button(const QString& name, const QString& text, const QString& tooltip);
/// `meaning` is its tooltip and its accessible name.
QToolButton* icon_button(const QString& name, std::string_view icon, const QString& meaning);
QToolButton* link_button(const QString& name, const QString& text, const QString& tooltip);

/// The content gets the area's width, and scrolls only where it would not fit.
QScrollArea* scrolling(QWidget* content);
/// To that size, or to what its screen has room for below a title bar.
void resize_dialog(QWidget& dialog, QSize size);

/// Keeps the place of the choice, and emits nothing. An open list stays open if they are the same.
void set_items(QComboBox& box, const QStringList& items);

/// Returns at once; the box stays until it is dismissed.
void show_problem(QWidget* parent, const QString& message);

/// In a menu or on a button, where an ampersand would be a mnemonic.
QString as_menu_text(const QString& text);

}  // namespace mantissa::ui
