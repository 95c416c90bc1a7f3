from tests.support.installing import check_installed_commands


def test_an_install_from_git_works_from_another_folder(tmp_path, slim_image):
    check_installed_commands(tmp_path, slim_image, "git")
